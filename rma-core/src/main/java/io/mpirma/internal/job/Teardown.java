package io.mpirma.internal.job;

/** The steps of closing something that the ranks of a group share. */
public interface Teardown {
  /** This rank has begun to close MPI, and will get to this resource once all ranks have. */
  default void announce() {}

  /** A rank has failed: from now on every operation must throw. Any thread may call it. */
  default void fail() {}

  /** Before {@link #stop}, if an exception has caused the close. */
  default void markUnfinished() {}

  /**
   * Local: refuses new operations. It is called until it returns true, when this process's running
   * ones have ended.
   */
  default boolean stop(boolean withPeers) {
    return true;
  }

  /**
   * Collective: every rank has stopped. It is called until it returns true, which it does on every
   * rank at once.
   */
  default boolean settle() {
    return true;
  }

  /** Collective: it has settled. */
  void free();

  /** In place of {@link #free} when the peers cannot be waited for: lets MPI's objects leak. */
  default void abandon() {}

  /** Before {@link #abandon}: whether that would drop work with nothing to show for it. */
  default boolean wouldDropWork() {
    return false;
  }
}
