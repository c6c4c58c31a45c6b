package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Mpi;
import io.mpirma.MpiException;
import io.mpirma.RmaException;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag(Setup.LONG)
class EngineCloseTest {
  @ParameterizedTest
  @Tag(Setup.MATRIX)
  @ValueSource(ints = {1, 8 << 20})
  void sendsAndReceivesWithoutAPartnerAreReportedOnEveryRank(int size) {
    Ranks.run(
        2,
        world -> {
          ProgressEngine engine = ProgressEngine.start(world);
          CompletableFuture<?> lonely =
              world.rank() == 0 ? engine.send(1, 41, new byte[size]) : engine.receive(0, 42);
          assertThatIllegalStateException()
              .isThrownBy(engine::close)
              .withMessageContainingAll(
                  "rank 1 never received the send from rank 0 with tag 41",
                  "rank 1 was sent nothing for its receive from rank 0 with tag 42");
          assertThat(lonely).isDone();
          if (world.rank() == 1 || size > 1) {
            assertThatThrownBy(lonely::join)
                .hasMessageContaining(world.rank() == 1 ? "tag 42" : "tag 41");
          }
          engine.close();
          assertThatIllegalStateException().isThrownBy(() -> engine.receive(0, 0).join());
          assertThatIllegalStateException().isThrownBy(engine::quiesce);
          world.barrier();
        });
  }

  @Test
  void aRankThatThrowsIsHeardWhileItsPeerQuiesces() {
    Job.of(2)
        .within(15)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                CompletableFuture<?> first = engine.receive(1 - mpi.world().rank(), 0);
                CompletableFuture<?> second = engine.receive(1 - mpi.world().rank(), 1);
                // Failing the first must not wait for the second, which is failed after it.
                var _ = first.whenComplete((_, _) -> second.join());
                assertThat(mpi.world().rank()).as("my check").isZero();
                engine.quiesce();
              }
            })
        .assertFailure("my check", "RankFailedException");
  }

  @Test
  void aRankThatThrowsUnderALockThatItsCallbackTakesIsHeard() {
    Job.of(2)
        .within(15)
        .run(
            () -> {
              ReentrantLock lock = new ReentrantLock();
              lock.lock();
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                var _ =
                    engine.receive(1 - mpi.world().rank(), 0).whenComplete((_, _) -> lock.lock());
                assertThat(mpi.world().rank()).as("my check").isZero();
                engine.quiesce();
              } finally {
                lock.unlock();
              }
            })
        .assertFailure("my check");
  }

  @Test
  void aCallbackThatWaitsOnAnotherThreadDoesNotHangTheClose() {
    Ranks.run(
        1,
        world -> {
          ProgressEngine engine = ProgressEngine.start(world);
          CompletableFuture<Delivery> first = engine.receive(0, 1);
          CompletableFuture<Delivery> second = engine.receive(0, 2);
          var _ = first.exceptionally(_ -> second.join());
          Threads canceller = Threads.start(Thread.ofPlatform(), 1, _ -> first.cancel(false));
          Waiter.awaitLocally(first::isDone);
          assertThatIllegalStateException()
              .isThrownBy(engine::close)
              .withMessageContaining("tag 2");
          canceller.join();
        });
  }

  /** The arena closes right after the engine, and MPI is called again as the process exits. */
  @Test
  @Tag(Setup.MATRIX)
  void aRankThatThrowsWithMessagesUnderWayLeavesMpiNoFreedSegment() {
    Run.Result result =
        Job.of(2)
            .within(30)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Arena arena = Arena.ofShared();
                      ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                    int peer = 1 - mpi.world().rank();
                    MemorySegment out = arena.allocate(1 << 20);
                    MemorySegment in = arena.allocate(64 << 20);
                    mpi.world().barrier();
                    for (long at = 0; at < in.byteSize(); at += out.byteSize()) {
                      var _ = engine.receive(peer, 0, in.asSlice(at, out.byteSize()));
                      var _ = engine.send(peer, 0, out);
                    }
                    if (mpi.world().rank() == 0) {
                      throw new IllegalStateException("my bug");
                    }
                    engine.quiesce();
                  }
                });
    result.assertFailure("my bug");
    assertThat(result.out() + result.err()).doesNotContain("SIGSEGV", "Bad address", "errno = 14");
  }

  @Test
  void closeTimeoutEndsADrainWhoseCallbacksSubmitForEver() {
    Job.of(2)
        .property("io.mpirma.closeTimeout", 1)
        .within(15)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                echo(engine, 1 - mpi.world().rank());
              }
            })
        .assertFailure("gives up, as -Dio.mpirma.closeTimeout asks");
  }

  private static void echo(ProgressEngine engine, int peer) {
    var _ = engine.receive(peer, 0).thenRun(() -> echo(engine, peer));
    var _ = engine.send(peer, 0, new byte[0]);
  }

  @Test
  void whenTheThreadFailsEveryPendingFutureFailsWithTheCause() {
    CCompiler.fakeMpi(2, "probe")
        .property("io.mpirma.direct", false)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                ProgressEngine engine = ProgressEngine.start(mpi.world());
                if (mpi.world().rank() == 1) {
                  CompletableFuture<?> send = engine.send(0, 0, new byte[8 << 20]);
                  CompletableFuture<?> receive = engine.receive(0, 0);
                  mpi.world().barrier();
                  assertThatThrownBy(receive::join).hasCauseInstanceOf(MpiException.class);
                  assertThatThrownBy(send::join).hasMessageContaining("probe failed");
                  assertThatIllegalStateException().isThrownBy(() -> engine.receive(0, 0).join());
                } else {
                  mpi.world().barrier();
                  engine.send(1, 1, new byte[0]).join();
                }
                assertThat(catchThrowable(engine::quiesce) instanceof IllegalStateException)
                    .isEqualTo(mpi.world().rank() == 1);
                assertThatThrownBy(engine::close)
                    .isInstanceOf(RmaException.class)
                    .hasMessageContaining("failed");
              }
            })
        .assertSuccess();
  }
}
