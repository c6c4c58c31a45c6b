package io.mpirma.junit.internal;

import io.mpirma.Communicator;
import java.io.Serializable;

/** What every rank of a job is sent, and runs on its main thread. */
public interface RankTask extends Serializable {
  void run(Communicator world) throws Throwable;
}
