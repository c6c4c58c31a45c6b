package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.trace.Span;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * What the submitting thread does with a request. It starts a message itself if it can take the
 * pass at once, and otherwise leaves that to the next pass.
 */
final class Submission {
  private Submission() {}

  static <T> CompletableFuture<T> submit(Request<T> request) {
    EngineTask engine = request.engine;
    try {
      if (!trySubmit(engine, request, engine.progress.isInsidePass())) {
        awaitRoom(engine, request);
      }
      if (engine.pending.failure() != null) {
        engine.progress.add(engine); // It may have retired before this request came.
      }
      return request.future();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private static void awaitRoom(EngineTask engine, Request<?> request) {
    PendingRequests pending = engine.pending;
    BooleanSupplier done =
        () -> {
          engine.ended.completePlain();
          return trySubmit(engine, request, false);
        };
    Awaited room =
        new Awaited(
            pending.rank,
            () -> "to submit",
            () -> " (" + pending.describeLimit() + ")",
            () -> Span.NO_PEER);
    if (!engine.runtime.waiter().await(done, room)) {
      throw new RmaException(engine.runtime.waiter().givesUp(room));
    }
  }

  /** Returns false if there is no room. */
  private static boolean trySubmit(EngineTask engine, Request<?> request, boolean insidePass) {
    if (!(request instanceof WindowRequest) && startAtOnce(engine, request, insidePass)) {
      return true;
    } else if (!engine.pending.tryAdmit(request, insidePass)) {
      return false;
    } else if (request instanceof WindowRequest window) {
      engine.startLater(request, window.operation.mayBlock()); // There it shares a flush.
    } else {
      startOrQueue(engine, request, insidePass);
    }
    return true;
  }

  /**
   * Returns false if it has to be prepared. One that starts here holds no memory, and needs no
   * room.
   */
  private static boolean startAtOnce(EngineTask engine, Request<?> request, boolean insidePass) {
    if (!engine.tryEnter(insidePass)) {
      return false;
    }
    boolean refused = false;
    boolean needsPasses = true;
    try {
      engine.pending.count(insidePass);
      refused = true;
      refused = !request.startAtOnce();
      needsPasses =
          refused
              || insidePass
              || !(request instanceof Send send && engine.channel.isNear(send.rank))
              || !engine.ended.completeIfFirst(request)
              || !engine.blocks.isIdle() // Only a pass deals with a failure of theirs.
              || !engine.channel.flush();
      return !refused;
    } finally {
      if (refused) {
        engine.pending.settled();
      }
      engine.leave(insidePass, needsPasses);
    }
  }

  private static void startOrQueue(EngineTask engine, Request<?> request, boolean insidePass) {
    Snapshot snapshot = request instanceof Send send ? send.snapshot() : null;
    while (!engine.tryEnter(insidePass)) {
      if (snapshot == null || snapshot.isTaken()) {
        engine.startLater(request, false);
        return;
      }
      try {
        snapshot.copyPiece();
      } catch (RuntimeException | Error e) {
        request.release(true);
        engine.pending.freeRoom(request);
        engine.pending.settled();
        throw e;
      }
    }
    try {
      engine.start(request);
      if (snapshot != null) {
        take(engine, snapshot);
      }
    } finally {
      engine.leave(insidePass, true);
    }
  }

  /** Its message has been announced, so a failure to read it stops the engine. */
  private static void take(EngineTask engine, Snapshot snapshot) {
    try {
      while (!snapshot.isTaken() && engine.pending.failure() == null) {
        long before = snapshot.sentUpTo();
        if (snapshot.bytes() > Frames.LARGEST_EAGER) {
          engine.moveMessages(System.nanoTime());
        }
        if (snapshot.sentUpTo() == before && !snapshot.isTaken()) {
          snapshot.copyPiece();
        }
      }
    } catch (RuntimeException | Error e) {
      engine.pending.stop(e);
    }
  }
}
