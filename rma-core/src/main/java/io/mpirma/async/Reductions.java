package io.mpirma.async;

import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.collective.Breakage;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.InPlaceCollectives;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.BrokenProtocol;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.checkerframework.checker.initialization.qual.UnknownInitialization;

/**
 * Runs an engine's reductions in their order, with the code of the blocking ones: on a thread and a
 * channel of their own. Its count is guarded by the pass.
 */
final class Reductions {
  private final EngineTask engine;
  private final Group group;
  private final Agreement agreement;
  private final InPlaceCollectives collectives;
  private final Breakage breakage;

  /** Its thread is made when it is needed, and ends when it is not. */
  private final ExecutorService thread =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          Thread.ofPlatform().name("mpi-rma-reduce").daemon().factory());

  /** Held while one runs. */
  private final ReentrantLock running = new ReentrantLock();

  long started;

  /** Within a collective. */
  @SuppressWarnings("assignment") // The engine is used only once it is made.
  Reductions(@UnknownInitialization EngineTask engine, Group group) {
    this.engine = engine;
    this.group = group;
    this.breakage = new Breakage(group.runtime().failure());
    this.agreement = group.openAgreement(breakage);
    this.collectives = new InPlaceCollectives(agreement);
  }

  void add(Reduce request) {
    started++;
    thread.execute(() -> run(request));
  }

  private void run(Reduce request) {
    Throwable failure = null;
    running.lock();
    try {
      agreement.requireNotCancelled();
      breakage.check(Collective.ALL_REDUCE);
      request.run(collectives);
    } catch (RuntimeException e) {
      failure = e;
    } catch (Error e) {
      BrokenProtocol.cause = e;
      failure = e;
    } finally {
      running.unlock();
    }
    Throwable cause = failure;
    engine.execute(
        () -> {
          if (cause == null) {
            request.succeed(null);
          } else {
            request.fail(cause, true);
          }
        });
  }

  /**
   * Ends those that are under way. On return none calls MPI, or touches memory that can be freed.
   */
  @SuppressWarnings("LockNotBeforeTry") // It only waits for the one that runs.
  void cancel(RuntimeException cause) {
    agreement.cancel(cause);
    running.lock();
    running.unlock();
  }

  /** If so on any rank, their channel may have transfers that never end, and cannot be freed. */
  boolean areBroken() {
    return breakage.isBroken();
  }

  /** Within a collective, once every rank has run the same ones. */
  void free() {
    collectives.free();
    group.closeAgreement(agreement);
  }
}
