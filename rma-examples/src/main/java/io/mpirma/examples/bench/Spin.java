package io.mpirma.examples.bench;

/** The pause of a polling loop. */
final class Spin {
  private Spin() {}

  /** Spins at first; then yields, for a peer or a progress thread that needs this core. */
  @SuppressWarnings("ThreadPriorityCheck") // See above.
  static void pause(int idlePolls) {
    if (idlePolls < 1_000) {
      Thread.onSpinWait();
    } else {
      Thread.yield();
    }
  }
}
