package io.mpirma.tests.window;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.MemoryModel;
import io.mpirma.Mpi;
import io.mpirma.MpiException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalArray;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What no build here produces on demand, from {@code fake-mpi.c} in front of the real library. */
@Tag(Setup.LONG)
class FakeMpiTest {
  @Test
  void underTheSeparateModelZerosArePublishedAndSyncRefreshesLocalReads() {
    CCompiler.fakeMpi(2, "separate")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                Communicator world = mpi.world();
                assertThat(window.memoryModel()).isEqualTo(MemoryModel.SEPARATE);
                assertThat(window.toString()).contains("MPI calls");
                assertThat(window.fetchAdd(1 - world.rank(), 0, 7)).isZero();
                world.barrier();
                long[] own = new long[1];
                window.readLocal(0, own);
                assertThat(own).containsExactly(0);
                window.sync();
                window.readLocal(0, own);
                assertThat(own).containsExactly(7);

                assertThatThrownBy(() -> Ring.safe(world, List.of(new Lane(0, 1, 1, 1))))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContaining("needs the unified memory model");
              }
            })
        .assertSuccess();
  }

  @Test
  void aFailedCallCarriesMpisOwnTextAndTheWindowLivesOn() {
    CCompiler.fakeMpi(1, "failing")
        .property("io.mpirma.direct", false)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                assertThatThrownBy(() -> window.put(0, 0, 1))
                    .isInstanceOf(MpiException.class)
                    .hasMessageMatching("(?is)MPI_Put failed: .*invalid count.*");
                assertThat(window.get(0, 0)).isZero();
              }
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void anAllocationThatFailsOnOneRankAloneEndsTheJobWithMpisText() {
    CCompiler.fakeMpi(2, "lonely")
        .within(15)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Window.allocate(mpi.world(), RmaElement.INT8, 1).close();
              }
            })
        .assertFailure(
            "AllocationException: MPI refused the window on rank 1", "MPI_Win_allocate failed");
  }

  @Test
  void aRingRejectsAndCountsAHalfWrittenSlot() {
    CCompiler.fakeMpi(1, "torn")
        .property("io.mpirma.direct", false)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Ring ring = Ring.raw(mpi.world(), List.of(new Lane(0, 0, 1, 2)))) {
                ring.send(0, new byte[] {1, 2});
                assertThat(ring.poll()).isEmpty();
                assertThat(ring.stats().corrupt()).isOne();
                ring.send(0, new byte[] {3, 4});
                assertThat(ring.poll()).containsExactly(new Message(0, 2, new byte[] {3, 4}));
                assertThat(ring.stats().lost()).isOne();
              }
            })
        .assertSuccess();
  }

  @Test
  void memoryThatVanishesAfterTheCheckIsRefusedWithoutSigbus() {
    CCompiler.fakeMpi(2, "unbacked")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                AllocationTest.assertRefused(
                    mpi.world(),
                    () -> Window.allocate(mpi.world(), RmaElement.INT8, 1 << 20),
                    "rank 1's host ran out of memory");
              }
            })
        .assertSuccess();
  }

  @Test
  void oneRankThatCannotBeFoundSendsAllPeersToMpiCallsWithoutAWord() {
    Run.Result result =
        CCompiler.fakeMpi(3, "unmapped")
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                    assertThat(window.toString())
                        .contains("direct to rank " + mpi.world().rank() + "; MPI calls");
                  }
                });
    assertThat(result.assertSuccess().err()).doesNotContain("WARNING");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aRingThatFailsOnOneRankAloneEndsTheJobWithMpisText() {
    CCompiler.fakeMpi(2, "lonely")
        .within(15)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Ring.safe(mpi.world(), List.of(new Lane(0, 1, 1, 1))).close();
              }
            })
        .assertFailure("MPI refused the window on rank 1", "MPI_Win_allocate failed");
  }

  @Test
  void aGetWhoseFlushFailsLeavesTheSegmentAlone() {
    CCompiler.fakeMpi(1, "unflushed")
        .property("io.mpirma.direct", false)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world());
                  Window.OfByte window = Window.allocate(mpi.world(), RmaElement.INT8, 1)) {
                MemorySegment segment = Arena.global().allocate(1).fill((byte) 7);
                assertThatThrownBy(engine.get(window, 0, 0, segment)::join)
                    .hasMessageContaining("MPI_Win_flush failed");
                assertThat(segment.get(JAVA_BYTE, 0)).isEqualTo((byte) 7);
              }
            })
        .assertSuccess();
  }

  @Test
  void anAtomicThatFailsUnderTheOwnersLockReleasesIt() {
    CCompiler.fakeMpi(2, "unread")
        .property("io.mpirma.direct", false)
        .environment("OMPI_MCA_osc", "rdma")
        .within(20)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  GlobalArray.OfLong array = GlobalArray.ofLong(mpi.world(), 1)) {
                assertThatThrownBy(() -> array.fetchAdd(0, 1)).isInstanceOf(MpiException.class);
                assertThat(array.fetchAdd(0, 1)).isLessThan(2);
              }
            })
        .assertSuccess();
  }

  @Test
  void wrappingACommunicatorTakesItsTurnWithAllocations() {
    CCompiler.fakeMpi(1, "alone")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Communicator copy = mpi.world().duplicate()) {
                Threads.run(
                    2,
                    thread -> {
                      for (int i = 0; i < 5; i++) {
                        (thread == 0
                                ? Communicator.fromHandle(copy.handle())
                                : mpi.world().duplicate())
                            .close();
                      }
                    });
              }
            })
        .assertSuccess();
  }
}
