package io.mpirma.internal.job;

import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Vote;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/**
 * Makes MPI's blocking collectives, which no rank can leave, on threads of their own. The caller
 * waits as for any peer, and so can be told of a failure.
 *
 * <p>A rank that is told may have left the collective a step earlier. So the call begins only when
 * every rank has handed it over, and then it takes place on all of them.
 */
final class BlockingCalls {
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().name("mpi-rma-call").daemon().factory());

  private final Map<Vote, Future<?>> unfinished = new ConcurrentHashMap<>();
  private final Waiter waiter;

  BlockingCalls(Waiter waiter) {
    this.waiter = waiter;
  }

  /**
   * Collective over {@code comm}. Throws what {@code giveUp} gives once {@code closeTimeout}
   * passes.
   */
  <R> R run(long comm, Supplier<R> call, Awaited awaited, Supplier<RuntimeException> giveUp) {
    Vote handedOver = new Vote(comm, 0);
    FutureTask<R> task =
        new FutureTask<>(
            () -> {
              Waiter.awaitLocally(handedOver::isDone);
              return call.get();
            });
    unfinished.put(handedOver, task);
    if (Environment.hasThreads()) {
      threads.execute(task);
    } else {
      task.run();
    }
    if (!waiter.await(task::isDone, awaited)) {
      throw giveUp.get();
    }
    unfinished.remove(handedOver);
    if (task.state() == Future.State.FAILED) {
      Throwable thrown = task.exceptionNow();
      if (thrown instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) thrown;
    }
    return task.resultNow();
  }

  /** Once every rank has got to its end: waits for the calls that all of them handed over. */
  void awaitStarted() {
    unfinished.forEach(
        (handedOver, task) -> Waiter.awaitLocally(() -> !handedOver.isDone() || task.isDone()));
  }

  /** No call begins from now on. */
  void stop() {
    unfinished.keySet().forEach(Vote::abandon);
  }
}
