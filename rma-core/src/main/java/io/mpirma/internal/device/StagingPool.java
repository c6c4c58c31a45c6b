package io.mpirma.internal.device;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Semaphore;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A device's {@link Staging}, which is made when it is first needed. Half may be kept while a
 * transfer waits for its peer. The other half is only ever used within one call, so a wait for that
 * depends on the device alone.
 */
final class StagingPool {
  private static final int HALF = 8;

  private final Driver driver;
  private final Queue<Staging> idle = new ArrayDeque<>(2 * HALF);
  private final Semaphore toKeep = new Semaphore(HALF);
  private final Semaphore forOneCall = new Semaphore(HALF);

  StagingPool(Driver driver) {
    this.driver = driver;
  }

  /** Null if that half is taken. */
  @Nullable Staging tryKeep() {
    return toKeep.tryAcquire() ? take(toKeep) : null;
  }

  Staging takeForOneCall() {
    forOneCall.acquireUninterruptibly();
    return take(forOneCall);
  }

  void endKept(Staging staging) {
    end(staging, toKeep);
  }

  void endCall(Staging staging) {
    end(staging, forOneCall);
  }

  private Staging take(Semaphore half) {
    try {
      Staging staging;
      synchronized (idle) {
        staging = idle.poll();
      }
      return staging == null ? new Staging(driver) : staging;
    } catch (RuntimeException | Error e) {
      half.release();
      throw e;
    }
  }

  /** Waits for its copies. It is fit for use after an error too: see {@link Staging#finish}. */
  private void end(Staging staging, Semaphore half) {
    try {
      staging.finish();
    } finally {
      synchronized (idle) {
        idle.add(staging);
      }
      half.release();
    }
  }
}
