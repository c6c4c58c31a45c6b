package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** Random layouts and sequences of sends, polls and acks match a model made of lists. */
@Tag(Setup.MATRIX)
class RingProperties {
  record Shape(int source, int destination, int depth, int capacity) implements Serializable {}

  enum Kind {
    SEND,
    POLL,
    ACK
  }

  /** The number picks a burst's size or the sequence to acknowledge. */
  record Step(Kind kind, int lane, int number) implements Serializable {}

  @Provide
  Arbitrary<List<Shape>> layouts() {
    Arbitrary<Integer> rank = Arbitraries.integers().between(0, 1);
    return Combinators.combine(
            rank, rank, Arbitraries.integers().between(1, 5), Arbitraries.of(1, 31, 32, 33, 97))
        .as(Shape::new)
        .list()
        .uniqueElements(shape -> List.of(shape.source(), shape.destination()))
        .ofMinSize(1)
        .ofMaxSize(4);
  }

  @Provide
  Arbitrary<List<Step>> steps() {
    return Combinators.combine(
            Arbitraries.of(Kind.class),
            Arbitraries.integers().between(0, 11),
            Arbitraries.integers().between(0, 12))
        .as(Step::new)
        .list()
        .ofMinSize(15)
        .ofMaxSize(30);
  }

  @Property(tries = 15, seed = "4", edgeCases = EdgeCasesMode.NONE)
  void ringsMatchTheModel(
      @ForAll("layouts") List<Shape> shapes, @ForAll("steps") List<Step> steps) {
    Ranks.run(
        2,
        world -> {
          List<Lane> lanes =
              shapes.stream()
                  .map(s -> new Lane(s.source(), s.destination(), s.depth(), s.capacity()))
                  .toList();
          for (Access access : Access.available()) {
            access.select();
            try (Ring safe = Ring.safe(world, lanes);
                Ring raw = Ring.raw(world, lanes)) {
              new Model(world, safe, lanes).replay(steps);
              new Model(world, raw, lanes).replay(steps);
              safe.discard();
            }
          }
        });
  }

  private static final class LaneModel {
    final Lane lane;
    final List<Message> sent = new ArrayList<>();
    int passed;
    int acknowledged;

    LaneModel(Lane lane) {
      this.lane = lane;
    }
  }

  /** Every rank keeps the whole model, and does its own steps on the ring. */
  private static final class Model {
    private final Communicator world;
    private final Ring ring;
    private final List<LaneModel> lanes;
    private final Random random = new Random(5);
    private long lost;
    private long maxLag;

    Model(Communicator world, Ring ring, List<Lane> lanes) {
      this.world = world;
      this.ring = ring;
      this.lanes =
          lanes.stream().sorted(Comparator.comparingInt(Lane::source)).map(LaneModel::new).toList();
    }

    void replay(List<Step> steps) {
      for (Step step : steps) {
        LaneModel model = lanes.get(step.lane() % lanes.size());
        switch (step.kind()) {
          case SEND -> send(model, step.number());
          case POLL -> poll(model.lane.destination());
          case ACK -> ack(model, Math.min(step.number(), model.passed));
        }
        world.barrier();
      }
      Ring.Stats stats = ring.stats();
      assertThat(List.of(stats.lost(), stats.maxLag(), stats.corrupt(), stats.waits()))
          .isEqualTo(List.of(lost, maxLag, 0L, 0L));
    }

    private void send(LaneModel model, int burst) {
      for (int i = 0; i < burst; i++) {
        byte[] payload =
            new byte
                [random.nextBoolean()
                    ? model.lane.capacity()
                    : random.nextInt(model.lane.capacity())];
        random.nextBytes(payload);
        boolean full =
            ring.isSafe() && model.sent.size() - model.acknowledged == model.lane.depth();
        if (!full) {
          model.sent.add(new Message(model.lane.source(), model.sent.size() + 1, payload));
        }
        if (world.rank() == model.lane.source()) {
          assertThat(ring.trySend(model.lane.destination(), payload))
              .isEqualTo(full ? 0 : model.sent.size());
        }
      }
    }

    private void poll(int rank) {
      List<Message> expected = new ArrayList<>();
      for (LaneModel model : lanes) {
        if (model.lane.destination() == rank) {
          int sent = model.sent.size();
          int oldest = Math.max(model.passed, sent - model.lane.depth());
          expected.addAll(model.sent.subList(oldest, sent));
          if (world.rank() == rank) {
            lost += oldest - model.passed;
            maxLag = Math.max(maxLag, sent - model.passed);
          }
          model.passed = sent;
        }
      }
      if (world.rank() == rank) {
        assertThat(ring.poll()).isEqualTo(expected);
      }
    }

    private void ack(LaneModel model, int sequence) {
      model.acknowledged = Math.max(model.acknowledged, sequence);
      if (world.rank() == model.lane.destination()) {
        ring.ack(model.lane.source(), sequence);
      }
    }
  }
}
