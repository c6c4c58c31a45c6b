package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** The nth receive of a source and tag gets the nth send, however threads interleave them. */
@Tag(Setup.MATRIX)
class MessageProperties {
  private static final int THREADS = 3;

  record Planned(int tag, int size) implements Serializable {}

  @Provide
  Arbitrary<List<Planned>> plans() {
    Arbitrary<Integer> size = Arbitraries.of(0, 1, 100, 4_096, 9_000, 70_000, 300_000);
    return Combinators.combine(Arbitraries.integers().between(0, 5), size)
        .as(Planned::new)
        .list()
        .ofMaxSize(30);
  }

  private static byte[] payload(int source, int number, int size) {
    byte[] data = new byte[size];
    new Random(1000L * source + number).nextBytes(data);
    return data;
  }

  @Property(tries = 20, seed = "5")
  void messagesMatchAQueueForEachTag(@ForAll("plans") List<Planned> plan, @ForAll long order) {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          ConcurrentHashMap<Integer, CompletableFuture<Delivery>> received =
              new ConcurrentHashMap<>();
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            Threads.run(
                THREADS,
                thread -> {
                  // A thread owns its tags. It shuffles which tag and direction go next.
                  List<Integer> turns =
                      plan.stream()
                          .filter(message -> message.tag() % THREADS == thread)
                          .flatMap(message -> IntStream.of(message.tag(), ~message.tag()).boxed())
                          .collect(Collectors.toCollection(ArrayList::new));
                  Random random = new Random(order + 7L * world.rank() + thread);
                  Collections.shuffle(turns, random);
                  int[] next = new int[12];
                  for (int turn : turns) {
                    int tag = Math.max(turn, ~turn);
                    int i = next[turn + 6];
                    while (plan.get(i).tag() != tag) {
                      i++;
                    }
                    next[turn + 6] = i + 1;
                    if (turn >= 0) {
                      var _ = engine.send(peer, tag, payload(world.rank(), i, plan.get(i).size()));
                    } else {
                      received.put(
                          i,
                          random.nextBoolean()
                              ? engine.receive(peer, tag)
                              : engine.receiveAny(tag));
                    }
                  }
                });
            engine.quiesce();
            for (int i = 0; i < plan.size(); i++) {
              Planned sent = plan.get(i);
              assertThat(received.get(i))
                  .isCompletedWithValue(
                      new Delivery(peer, sent.tag(), payload(peer, i, sent.size())));
            }
          }
        });
  }
}
