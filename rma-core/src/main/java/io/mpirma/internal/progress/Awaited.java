package io.mpirma.internal.progress;

import io.mpirma.internal.trace.Span;
import java.util.function.IntSupplier;

/** What a thread waits for. */
public interface Awaited {
  /** Who waits for what, in the words of a warning. */
  String describe();

  /** The rank in the world that holds it up just now, if there is one. */
  default int peer() {
    return Span.NO_PEER;
  }

  static Awaited onPeer(IntSupplier worldRank, Awaited awaited) {
    return new Awaited() {
      @Override
      public String describe() {
        return awaited.describe();
      }

      @Override
      public int peer() {
        return worldRank.getAsInt();
      }
    };
  }
}
