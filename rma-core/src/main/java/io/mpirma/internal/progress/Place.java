package io.mpirma.internal.progress;

import io.mpirma.internal.unwind.CallStack;
import java.util.Optional;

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

    /** Parked outside the library with no limit: in a join, on a latch, or for a monitor. */
    BLOCKED("is blocked", "are blocked"),
    WORKING("is at work", "are at work"),
    SILENT("does not answer", "do not answer");

    public final String ofOne;
    public final String ofMany;

    Activity(String ofOne, String ofMany) {
      this.ofOne = ofOne;
      this.ofMany = ofMany;
    }
  }

  /** Of a thread that is in no long wait of the library. */
  public static Place outside(Thread thread) {
    Activity activity =
        switch (thread.getState()) {
          case WAITING, BLOCKED, TERMINATED -> Activity.BLOCKED;
          case NEW, RUNNABLE, TIMED_WAITING -> Activity.WORKING;
        };
    for (StackTraceElement frame : thread.getStackTrace()) {
      if (isShown(frame)) {
        String type = frame.getClassName().substring(frame.getClassName().lastIndexOf('.') + 1);
        return new Place(
            activity, "in " + type + "." + frame.getMethodName() + " at " + CallStack.place(frame));
      }
    }
    return new Place(activity, "past the end of main");
  }

  /**
   * Of a thread that has entered a wait. Empty if it has left it, or if the wait is running code of
   * the program, such as a mailbox's handler.
   *
   * @param subject stands in for the call on a thread that has no frame of the program
   */
  static Optional<Place> inWait(Thread thread, Activity activity, String subject, String detail) {
    boolean waits = false;
    String call = "";
    for (StackTraceElement frame : thread.getStackTrace()) {
      if (isShown(frame)) {
        String where = "in " + call + "() at " + CallStack.place(frame) + detail;
        return waits ? Optional.of(new Place(activity, where)) : Optional.empty();
      } else if (frame.getClassName().startsWith("io.mpirma.") && !isHidden(frame)) {
        waits |= frame.getClassName().equals(Waiter.class.getName());
        call = frame.getMethodName();
      }
    }
    return waits ? Optional.of(new Place(activity, subject + detail)) : Optional.empty();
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
