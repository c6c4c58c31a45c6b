package io.mpirma.tests.records;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Codec;
import io.mpirma.async.ProgressEngine;
import io.mpirma.mailbox.Mailbox;
import io.mpirma.tests.rig.Ranks;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Each call as a program writes it, with no cast and no type argument. */
class SampleTest {
  record Probe(int i, int j) {}

  @SuppressWarnings("ArrayRecordComponent") // A codec takes them.
  record Config(
      String input, int steps, double[] weights, List<Probe> probes, Optional<String> restart) {}

  record Best(double cost, int rank) {
    Best better(Best other) {
      return other.cost < cost ? other : this;
    }
  }

  record Visit(long vertex, int level) {}

  private static Config read() {
    return new Config("in", 3, new double[] {0.5}, List.of(new Probe(1, 2)), Optional.empty());
  }

  @Test
  void records() {
    Ranks.run(
        2,
        world -> {
          int rank = world.rank();
          Codec<Config> configs = Codec.of(Config.class);
          Codec<Map<String, Long>> counts =
              Codec.mapOf(Codec.of(String.class), Codec.of(Long.class));
          Codec<BigInteger> numbers = Codec.ofBytes(BigInteger::toByteArray, BigInteger::new);

          Config config = world.broadcast(configs, 0, rank == 0 ? read() : null);
          double[] table = world.broadcast(Codec.of(double[].class), 0, new double[3 - rank]);
          List<Map<String, Long>> all = world.gather(counts, 0, Map.of("rank", (long) rank));
          BigInteger job = world.scatter(numbers, 0, List.of(BigInteger.ZERO, BigInteger.ONE));
          Best best = world.allReduce(Codec.of(Best.class), new Best(-rank, rank), Best::better);
          List<Probe> here = world.shuffle(Codec.of(Probe.class), config.probes(), p -> p.i());
          assertThat(table).hasSize(3);
          assertThat(all).hasSize(rank == 0 ? 2 : 0);
          assertThat(job).isEqualTo(rank);
          assertThat(best.rank()).isEqualTo(1);
          assertThat(here).hasSize(2 * rank);

          try (ProgressEngine engine = ProgressEngine.start(world)) {
            var _ = engine.send(1 - rank, 0, configs, config);
            CompletableFuture<Config> next = engine.receive(1 - rank, 0, configs);
            assertThat(next.join()).usingRecursiveComparison().isEqualTo(read());
          }
        });
  }

  /** Breadth first, on a cycle of 100 vertices. */
  @Test
  void mailboxes() {
    Ranks.run(
        2,
        world -> {
          Map<Long, Integer> levels = new HashMap<>();
          try (Mailbox<Visit> visits =
              Mailbox.open(
                  world,
                  Codec.of(Visit.class),
                  (out, _, visit) -> {
                    if (visit.level() < levels.getOrDefault(visit.vertex(), 100)) {
                      levels.put(visit.vertex(), visit.level());
                      for (long step : new long[] {1, 99}) {
                        long next = (visit.vertex() + step) % 100;
                        out.send((int) (next % 2), new Visit(next, visit.level() + 1));
                      }
                    }
                  })) {
            if (world.rank() == 0) {
              visits.send(0, new Visit(0, 0));
            }
            visits.poll();
            visits.drain();
          }
          assertThat(levels)
              .hasSize(50)
              .allSatisfy(
                  (vertex, level) ->
                      assertThat((long) level).isEqualTo(Math.min(vertex, 100 - vertex)));
        });
  }
}
