package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.internal.job.Progress;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class RingMemoryTest {
  private static final int MIB = 1 << 20;

  private static long residentBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("RssAnon") || line.startsWith("RssShmem"))
        .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  /** A sender that moved whole slots would map them all, or hold a copy of one. */
  @OnEachPath
  void onlyTheReceiverHoldsALaneAndAMessageCostsItsOwnLength(Access access) {
    Ranks.run(
        4,
        world -> {
          access.select();
          Ring.safe(world, List.of()).close(); // MPI's own first-time costs.
          long before = residentBytes();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 2, 100 * MIB)))) {
            if (world.rank() == 0) {
              ring.send(1, new byte[1]);
              ring.send(1, new byte[1]);
            }
            world.barrier();
            assertThat(ring.poll()).hasSize(world.rank() == 1 ? 2 : 0);
            long grown = residentBytes() - before;
            assertThat(Math.round(grown / (100.0 * MIB))).isEqualTo(world.rank() == 1 ? 2 : 0);
          }
        });
  }

  /** Left open, its window would have the progress thread call MPI after MPI has ended. */
  @Test
  void aRingThatFindsNoHeapIsFreedWithMpi() {
    Job.of(1)
        .environment("JAVA_TOOL_OPTIONS", "-Xmx32m")
        .property("io.mpirma.direct", false)
        .property("io.mpirma.progress", "on")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                List<Lane> lanes = List.of(new Lane(0, 0, 1, MIB));
                // Each ring keeps a buffer on the heap.
                assertThatThrownBy(
                        () -> Stream.generate(() -> Ring.safe(mpi.world(), lanes)).toList())
                    .isInstanceOf(OutOfMemoryError.class);
              }
              assertThat(Progress.isBusy()).isFalse();
            })
        .assertSuccess();
  }

  @Test
  void aPollThatRunsOutOfHeapLosesNoMessage() {
    Job.of(1)
        .environment("JAVA_TOOL_OPTIONS", "-Xmx48m")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Arena arena = Arena.ofConfined();
                  Ring ring = Ring.safe(mpi.world(), List.of(new Lane(0, 0, 16, 4 * MIB)))) {
                MemorySegment payload = arena.allocate(4 * MIB);
                for (int i = 0; i < 16; i++) {
                  ring.send(0, payload);
                }
                List<Long> sequences = new ArrayList<>();
                int polls = 0;
                for (; polls < 16 && sequences.size() < 16; polls++) {
                  ring.poll().forEach(message -> sequences.add(message.sequence()));
                }
                assertThat(sequences).isEqualTo(LongStream.rangeClosed(1, 16).boxed().toList());
                assertThat(polls).as("the heap cannot hold them all").isGreaterThan(1);
              }
            })
        .assertSuccess();
  }

  @OnEachPath
  void sendPollAndAckAllocateNothing(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 4, 5000)))) {
            byte[] payload = new byte[5000];
            Ring.Handler handler = (origin, sequence, _, _) -> ring.ack(origin, sequence);
            Runnable work =
                () -> {
                  for (int i = 0; i < Setup.scaled(600, 60); i++) {
                    ring.send(0, payload, 0, 64);
                    ring.send(0, payload, 0, 64);
                    ring.send(0, payload);
                    ring.poll(handler);
                  }
                };
            assertThat(Threads.leastAllocation(work)).isZero();
          }
        });
  }
}
