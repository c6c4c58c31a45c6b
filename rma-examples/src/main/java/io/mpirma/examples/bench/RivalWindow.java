package io.mpirma.examples.bench;

import java.nio.ByteBuffer;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/** Another way to use a window, as a baseline. Each operation is followed by its flush. */
@InheritableMustCall("close")
public interface RivalWindow extends AutoCloseable {
  /** The operations, in the order that {@code baseline.c} numbers them. */
  enum Operation {
    PUT,
    GET,
    FETCH_ADD
  }

  /** The part of a rival that is timed. */
  interface Loop {
    void repeat(Operation operation, ByteBuffer local, int bytes, int times);
  }

  /** Does an operation on the start of rank 1's memory, {@code times} times. */
  void repeat(Operation operation, ByteBuffer local, int bytes, int times);

  /** Collective. */
  @Override
  void close();
}
