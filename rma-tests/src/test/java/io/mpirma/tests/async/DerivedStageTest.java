package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.progress.Progress;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Threads;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A receive is withdrawn when no stage wants its message any more. */
class DerivedStageTest {
  interface Chain extends Serializable {
    CompletableFuture<?> make(ProgressEngine engine);
  }

  private static List<Chain> chains() {
    return List.of(
        engine -> engine.receive(0, 1).thenApply(Delivery::data),
        engine -> {
          CompletableFuture<?> stage = engine.receive(0, 1).orTimeout(1, TimeUnit.HOURS);
          for (int i = 0; i < 20_000; i++) {
            stage = stage.thenApplyAsync(it -> it);
          }
          return stage;
        },
        engine -> engine.receive(0, 2).thenCombine(engine.receive(0, 1), (_, _) -> 1),
        engine -> {
          CompletableFuture<?> stage = engine.receive(0, 2).thenCompose(_ -> engine.receiveAny(1));
          var _ = engine.send(0, 2, new byte[0]);
          return stage;
        });
  }

  @ParameterizedTest
  @MethodSource("chains")
  void theNextReceiveGetsTheMessage(Chain chain) {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<?> stage = chain.make(engine);
            Thread.sleep(50);
            System.gc();
            assertThatThrownBy(stage.orTimeout(1, TimeUnit.MILLISECONDS)::join)
                .hasCauseInstanceOf(TimeoutException.class);
            var _ = engine.send(0, 1, MessageTest.number(1));
            assertThat(MessageTest.numberIn(engine.receive(0, 1).get(5, TimeUnit.SECONDS))).isOne();
          }
        });
  }

  @Test
  void oneThatIsMadeForAStageThatHasEndedIsWithdrawn() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            var _ = engine.send(0, 2, new byte[0]);
            CompletableFuture<Delivery> first = engine.receive(0, 2);
            engine.quiesce();
            List<Runnable> later = new ArrayList<>();
            AtomicReference<CompletableFuture<?>> stage = new AtomicReference<>();
            stage.set(
                first.thenComposeAsync(
                    _ -> {
                      stage.get().cancel(false);
                      return engine.receive(0, 1);
                    },
                    later::add));
            later.getFirst().run();
            assertThat(stage.get()).isCancelled();
            var _ = engine.send(0, 1, MessageTest.number(1));
            assertThat(MessageTest.numberIn(engine.receive(0, 1).get(5, TimeUnit.SECONDS))).isOne();
          }
        });
  }

  @Test
  void itStaysWhileAnotherStageWantsIt() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Delivery> receive = engine.receive(0, 1);
            CompletableFuture<Integer> patient = receive.thenApply(MessageTest::numberIn);
            assertThat(receive.thenRun(() -> {}).cancel(false)).isTrue();
            var _ = engine.send(0, 1, MessageTest.number(1));
            assertThat(patient.join()).isOne();
          }
        });
  }

  @Test
  void aCopyLeavesTheReceiveToItsOtherUsers() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Delivery> receive = engine.receive(0, 1);
            assertThatThrownBy(receive.copy().orTimeout(1, TimeUnit.MILLISECONDS)::join)
                .hasCauseInstanceOf(TimeoutException.class);
            assertThat(receive.copy().thenRun(() -> {}).cancel(false)).isTrue();
            CompletableFuture<Delivery> viewed = engine.receive(0, 1);
            var view = viewed.minimalCompletionStage();
            assertThat(viewed.thenRun(() -> {}).cancel(false)).isTrue();
            assertThat(List.of(receive, viewed)).noneMatch(CompletableFuture::isDone);
            var _ = engine.send(0, 1, MessageTest.number(1));
            var _ = engine.send(0, 1, MessageTest.number(2));
            assertThat(MessageTest.numberIn(receive.join())).isOne();
            assertThat(MessageTest.numberIn(view.toCompletableFuture().join())).isEqualTo(2);
          }
        });
  }

  interface Ending extends Serializable {
    void end(CompletableFuture<?> future);
  }

  private static List<Ending> endings() {
    return List.of(
        future -> future.completeAsync(() -> null, Runnable::run).isDone(),
        future ->
            future
                .completeAsync(
                    () -> {
                      throw new ArithmeticException();
                    },
                    Runnable::run)
                .isDone(),
        future -> future.obtrudeValue(null),
        future -> future.obtrudeException(new ArithmeticException()));
  }

  @ParameterizedTest
  @MethodSource("endings")
  void noMethodEndsARequestThatStillHasItsBuffer(Ending ending) {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] buffer = new byte[1];
            CompletableFuture<?> receive = engine.receive(0, 1, MemorySegment.ofArray(buffer));
            ending.end(receive);
            assertThat(receive).isDone();
            var _ = engine.send(0, 1, new byte[] {7});
            engine.quiesce();
            assertThat(buffer).containsExactly(0);
            assertThat(engine.receive(0, 1).join().data()).containsExactly(7);

            CompletableFuture<?> send = engine.send(0, 2, Arena.ofAuto().allocate(1 << 20));
            Throwable refusal = catchThrowable(() -> ending.end(send));
            assertThat(send).as("after %s", refusal).isNotDone();
            engine.receive(0, 2).join();
            send.join();
          }
        });
  }

  @Test
  void aTimeoutThatRacesWithTheMessageLosesNone() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int i = 0; i < 1_000; i++) {
              CompletableFuture<Integer> racing =
                  engine
                      .receive(0, 1)
                      .thenApply(MessageTest::numberIn)
                      .completeOnTimeout(-1, i % 100, TimeUnit.MICROSECONDS);
              var _ = engine.send(0, 1, MessageTest.number(i));
              int got = racing.join();
              assertThat(
                      got >= 0
                          ? got
                          : MessageTest.numberIn(engine.receive(0, 1).get(5, TimeUnit.SECONDS)))
                  .isEqualTo(i);
            }
          }
        });
  }

  /**
   * Only the progress thread is refused a wait, so a callback that tries one shows where it runs.
   */
  @Test
  void aCallbackThatIsAttachedLateNeverRunsInsideAPassOfTheProgramsThread() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            Progress progress = Internals.membership(world).group().runtime().progress();
            Thread main = Thread.currentThread();
            AtomicReference<CompletableFuture<?>> latest =
                new AtomicReference<>(CompletableFuture.completedFuture(0));
            AtomicBoolean inside = new AtomicBoolean();
            AtomicBoolean stop = new AtomicBoolean();
            Runnable look =
                () ->
                    inside.compareAndSet(
                        false, main.equals(Thread.currentThread()) && progress.isInsidePass());
            Threads attacher =
                Threads.start(
                    Thread.ofPlatform(),
                    1,
                    _ -> {
                      while (!stop.get()) {
                        var _ = latest.get().thenRun(look);
                        LockSupport.parkNanos(1);
                      }
                    });
            for (int i = 0; i < 100_000; i++) {
              CompletableFuture<?> receive = engine.receive(0, 0);
              latest.set(receive);
              var _ = CompletableFuture.allOf(receive).thenRun(look);
              var _ = engine.send(0, 0, new byte[0]);
              receive.join();
            }
            stop.set(true);
            attacher.join();
            assertThat(inside).isFalse();
          }
        });
  }
}
