package io.mpirma.async;

import io.mpirma.internal.ffi.Probe.Arrival;
import io.mpirma.internal.window.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** A tagged message to receive. Until one is matched to it, it can be withdrawn. */
final class Receive<T> extends Request<T> {
  static final int ANY_SOURCE = -1;

  /**
   * Where a matched message goes.
   *
   * @param buffer exactly as large as the message
   * @param result what the future gives once it is there
   */
  record Landing<T>(Buffer buffer, T result) {}

  final int source;
  final int tag;

  /** Its place among the receives that wait, which decides between a named source and any. */
  long order;

  private final Loop loop;
  private final Function<Arrival, Landing<T>> landing;
  private final AtomicBoolean decided = new AtomicBoolean();
  private Optional<MemorySegment.Scope> lent = Optional.empty();

  private Receive(Loop loop, int source, int tag, Function<Arrival, Landing<T>> landing) {
    super(loop.ledger, 0);
    this.loop = loop;
    this.source = source;
    this.tag = tag;
    this.landing = landing;
  }

  static Receive<Delivery> intoArray(Loop loop, int source, int tag) {
    return new Receive<>(
        loop,
        source,
        tag,
        message -> {
          byte[] data = new byte[message.bytes()];
          return new Landing<>(
              new Buffer(MemorySegment.ofArray(data)), new Delivery(message.source(), tag, data));
        });
  }

  static Receive<Receipt> intoSegment(Loop loop, int source, int tag, MemorySegment segment) {
    Buffer.check("receive", segment, true);
    return new Receive<>(
        loop,
        source,
        tag,
        message -> {
          if (message.bytes() > segment.byteSize()) {
            throw new IllegalArgumentException(
                "the message from rank %d with tag %d has %d bytes, but the segment only %d; it"
                        .formatted(message.source(), tag, message.bytes(), segment.byteSize())
                    + " stays for another receive");
          }
          return new Landing<>(
              new Buffer(segment.asSlice(0, message.bytes())),
              new Receipt(message.source(), tag, message.bytes()));
        });
  }

  /** Wins the race against {@link #withdraw}, or not. */
  boolean decide() {
    return decided.compareAndSet(false, true);
  }

  boolean isDecided() {
    return decided.get();
  }

  Landing<T> landing(Arrival message) {
    Landing<T> place = landing.apply(message);
    lent = place.buffer().nativeScope();
    return place;
  }

  @Override
  Optional<MemorySegment.Scope> lentScope() {
    return lent;
  }

  @Override
  boolean withdraw(boolean cancel) {
    if (!decide()) {
      return false;
    }
    loop.execute(() -> loop.mailbox.forget(this));
    return true;
  }

  @Override
  void prepare() {}

  @Override
  void start(Loop loop) {
    loop.mailbox.post(this);
  }

  @Override
  void release(boolean reusable) {}

  IllegalStateException unanswered() {
    return new IllegalStateException("the sender's engine closed with nothing sent for " + this);
  }

  @Override
  public String toString() {
    return "the receive " + describe(source, tag);
  }

  static String describe(int source, int tag) {
    return "from " + (source == ANY_SOURCE ? "any rank" : "rank " + source) + " with tag " + tag;
  }
}
