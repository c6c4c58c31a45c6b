package io.mpirma.examples.bench;

import io.mpirma.ring.Ring;
import java.util.Arrays;
import java.util.Random;

/** One of two ranks on a ring. Its handler is given a copy of each payload, as a user's is. */
final class RingEnd implements Ring.Handler {
  private final Ring ring;
  private final int peer;
  private final byte[] payload;
  private final boolean rewrite;
  private byte[] last = {};
  private long received;
  private long awaited;

  RingEnd(Ring ring, int peer, int bytes, boolean rewrite) {
    this.ring = ring;
    this.peer = peer;
    this.payload = new byte[bytes];
    this.rewrite = rewrite;
    new Random(bytes).nextBytes(payload);
    if (rewrite) {
      Arrays.fill(payload, (byte) 1);
    }
  }

  @Override
  public void onMessage(int origin, long sequence, byte[] data, int length) {
    last = data;
    received = sequence;
  }

  void send(int times) {
    for (int i = 0; i < times; i++) {
      if (rewrite) {
        Arrays.fill(payload, (byte) 1);
      }
      ring.send(peer, payload);
    }
  }

  /**
   * Polls until the peer's next {@code times} messages have come or been lost, and acknowledges.
   */
  void receive(int times) {
    awaited += times;
    for (int idle = 0; received < awaited; ) {
      if (ring.poll(this) > 0) {
        ring.ack(peer, received);
        idle = 0;
      } else {
        Spin.pause(idle++);
      }
    }
  }

  void checkLast() {
    Bench.check(
        received == 0 || Arrays.equals(last, 0, payload.length, payload, 0, payload.length),
        "ring");
  }
}
