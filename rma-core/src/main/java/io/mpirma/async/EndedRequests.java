package io.mpirma.async;

import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Requests that have their outcome, until their futures are completed, in that order. */
final class EndedRequests {
  /** A callback's own requests may end at once, and would keep a pass going for ever. */
  private static final int MOST_IN_A_PASS = 1024;

  private final Queue<Request<?>> ended = new ConcurrentLinkedQueue<>();
  private final Progress progress;
  private final PendingRequests pending;

  // Guarded by the pass: how many have ended, and the oldest as of a program's thread's last pass.
  private long count;
  private @Nullable Request<?> leftOver;

  /** Guarded by the pass. It is tried again if there was no heap to complete it. */
  private @Nullable Request<?> completing;

  EndedRequests(Progress progress, PendingRequests pending) {
    this.progress = progress;
    this.pending = pending;
  }

  void add(Request<?> request) {
    pending.freeRoom(request);
    count++;
    progress.noteEndedRequest();
    ended.add(request);
  }

  long count() {
    return count;
  }

  /**
   * Last in a pass, since callbacks may submit. Returns whether there were any. Only the progress
   * thread completes futures there, as a callback may be attached at any moment.
   */
  boolean completeInPass(long now) {
    Request<?> first = completing != null ? completing : ended.peek();
    if (first == null) {
      return false;
    } else if (!Progress.isBackgroundThread()) {
      if (first.future().hasCallbacks()) {
        var _ = progress.mayBlock(now);
      } else if (first.equals(leftOver)) {
        progress.sendForBackground();
      }
      leftOver = first;
      return false;
    }

    long end = count;
    for (Request<?> request;
        count - end < MOST_IN_A_PASS
            && (request = completing != null ? completing : ended.poll()) != null;
        completing = null) {
      completing = request;
      if (request.future().hasCallbacks()) {
        var _ = progress.mayBlock(now);
      }
      complete(request);
    }
    return true;
  }

  /** For a request whose future nobody has seen yet. Returns whether it has completed that. */
  boolean completeIfFirst(Request<?> request) {
    boolean first = request.equals(ended.peek()) && completing == null && ended.remove(request);
    if (first) {
      complete(request);
    }
    return first;
  }

  /** Outside a pass, a thread that waits for futures completes those without a stage itself. */
  void completePlain() {
    for (Request<?> request;
        (request = ended.peek()) != null && !request.future().hasCallbacks(); ) {
      try {
        if (ended.remove(request)) {
          complete(request);
        }
      } catch (Error e) {
        BrokenProtocol.cause = e;
        throw e;
      }
    }
  }

  /** For a wait: whether every request has ended, and its callbacks have returned. */
  boolean isSettled() {
    completePlain();
    return pending.unsettled() == 0;
  }

  private void complete(Request<?> request) {
    request.completeFuture();
    pending.settled();
  }
}
