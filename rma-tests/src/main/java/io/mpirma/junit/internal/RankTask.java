package io.mpirma.junit.internal;

import io.mpirma.Communicator;
import java.io.Serializable;
import java.util.function.Consumer;

/** What every rank of a job is sent, and runs on its main thread. */
public interface RankTask extends Serializable {
  /**
   * {@code begin} starts the timeout. {@code failing} may be told of an exception before a clean-up
   * that could wait for ever.
   */
  void run(Communicator world, Runnable begin, Consumer<Throwable> failing) throws Throwable;
}
