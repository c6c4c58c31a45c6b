package io.mpirma.internal.message;

import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A message of any length to one rank, at its sender. It can be begun again once it is done, so
 * that sending allocates nothing. The layer's lock guards it while it is under way.
 */
public class OutgoingMessage {
  public final int peer;
  final int kind;
  final Flow flow;
  final long[] words;

  long bytes;
  long sent;
  long answered;
  boolean sending;
  boolean awaitsReply;

  /** Null unless it waits for credit. */
  @Nullable Endpoint queuedBy;

  /** What its replies name it by; 0 until its first piece. */
  int number;

  /** The only thread that may write its reply; null for any. */
  @Nullable Thread caller;

  @Nullable RuntimeException error;

  /** The handler gets {@code kind}, which is below 32, and the words with every piece. */
  public OutgoingMessage(int peer, int kind, Flow flow, long... words) {
    this.peer = peer;
    this.kind = kind;
    this.flow = flow;
    this.words = words;
  }

  /** Readies it to move so many bytes, which may be none. */
  public final OutgoingMessage begin(long length) {
    bytes = length;
    sent = 0;
    answered = 0;
    number = 0;
    sending = true;
    awaitsReply = flow != Flow.ONE_WAY;
    return this;
  }

  /** Copies part of its data to an address. Every piece but the last is a multiple of 16 bytes. */
  protected void read(long offset, long to, long length) {}

  /** Takes part of its reply from an address. */
  protected void write(long from, long offset, long length) {}

  public final long bytesSent() {
    return sent;
  }

  public final boolean isDone() {
    return !sending && !awaitsReply;
  }
}
