package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Job;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class OutOfHeapTest {
  private static final int MIB = 1 << 20;

  /** Left open, its window would have the progress thread call MPI after MPI has ended. */
  @Test
  void aRingThatFindsNoHeapIsFreedWithMpi() {
    Job.of(1)
        .environment("JAVA_TOOL_OPTIONS", "-Xmx32m")
        .property("io.mpirma.direct", false)
        .property("io.mpirma.progress", "on")
        .run(
            () -> {
              MpiRuntime runtime;
              try (Mpi mpi = Mpi.init()) {
                runtime = MpiRuntime.running();
                List<Lane> lanes = List.of(new Lane(0, 0, 1, MIB));
                // Each ring keeps a buffer on the heap.
                assertThatThrownBy(
                        () -> Stream.generate(() -> Ring.safe(mpi.world(), lanes)).toList())
                    .isInstanceOf(OutOfMemoryError.class);
              }
              assertThat(runtime.progress().hasTasks()).isFalse();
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
}
