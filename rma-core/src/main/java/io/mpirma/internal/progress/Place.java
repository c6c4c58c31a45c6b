package io.mpirma.internal.progress;

import io.mpirma.internal.unwind.CallStack;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Where a thread is, in words that are the same on every rank that is there.
 *
 * @param where what follows the activity's verb, such as "in gather() at Search.java:40"
 */
public record Place(Activity activity, String where) {
  /** In the order in which a report gives them. */
  public enum Activity {
    WAITING("waits", "wait"),
    CLOSING("waits", "wait"),
    TIMING_OUT("waits with a timeout", "wait with a timeout"),

    /** Waiting for another thread: in a join, on a latch, or for a monitor. */
    BLOCKED("is blocked", "are blocked"),
    WORKING("is at work", "are at work"),
    SILENT("does not answer", "do not answer"),
    UNASKED("could not be asked", "could not be asked");

    public final String ofOne;
    public final String ofMany;

    Activity(String ofOne, String ofMany) {
      this.ofOne = ofOne;
      this.ofMany = ofMany;
    }
  }

  /** Of a thread that is in no long wait of the library. Empty if it runs none of the program. */
  static Optional<Place> outside(Thread thread, StackTraceElement[] stack) {
    Activity activity =
        switch (thread.getState()) {
          case WAITING, BLOCKED, TERMINATED -> Activity.BLOCKED;
          case NEW, RUNNABLE -> Activity.WORKING;
          // An executor's close waits a day at a time. Unlike a sleep, it waits on something.
          case TIMED_WAITING ->
              LockSupport.getBlocker(thread) == null ? Activity.WORKING : Activity.BLOCKED;
        };
    for (StackTraceElement frame : stack) {
      if (isShown(frame)) {
        String type = frame.getClassName().substring(frame.getClassName().lastIndexOf('.') + 1);
        String where = "in " + type + "." + frame.getMethodName() + " at " + CallStack.place(frame);
        return Optional.of(new Place(activity, where));
      }
    }
    return Optional.empty();
  }

  /** Of the current thread. If it has no frame of the program, the subject stands in for that. */
  static Place ofThisWait(Activity activity, Awaited what) {
    String call = "";
    for (StackTraceElement frame : Thread.currentThread().getStackTrace()) {
      if (isShown(frame)) {
        return new Place(
            activity, "in " + call + "() at " + CallStack.place(frame) + what.detail().get());
      } else if (frame.getClassName().startsWith("io.mpirma.") && !isHidden(frame)) {
        call = frame.getMethodName();
      }
    }
    return new Place(activity, what.subject().get() + what.detail().get());
  }

  /** Not while the wait runs code of the program, such as a mailbox's handler. */
  static boolean isInWait(StackTraceElement[] stack) {
    return Stream.of(stack)
        .takeWhile(frame -> !isShown(frame))
        .anyMatch(frame -> frame.getClassName().equals(Waiter.class.getName()));
  }

  /** A line of the Open MPI bindings would tell the user no more than one of ours. */
  private static boolean isShown(StackTraceElement frame) {
    return CallStack.isThePrograms(frame)
        && !isHidden(frame)
        && !frame.getClassName().startsWith("mpi.");
  }

  /** Only a hidden class, such as a lambda's, has a slash in its name. */
  private static boolean isHidden(StackTraceElement frame) {
    return frame.getClassName().contains("/");
  }
}
