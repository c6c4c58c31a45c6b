package io.mpirma.async;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.window.Buffer;
import io.mpirma.internal.window.ConfinedGuard;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A tagged message to receive. Until one is matched to it, it can be withdrawn. */
final class Receive<T> extends Request<T> {
  static final int ANY_SOURCE = -1;

  private enum State {
    WAITING,
    /** Still waiting, but for a message that nobody will read. */
    DETACHED,
    MATCHED,
    WITHDRAWN
  }

  final int source;
  final int tag;

  // Guarded by the pass: its place among the receives that wait, and its age among them.
  Chain.@Nullable Node<Receive<?>> queued;
  long order;

  private final BiFunction<Arrival, byte[], T> result;
  private final AtomicReference<State> state = new AtomicReference<>(State.WAITING);

  /** Null for a new array. */
  private @Nullable MemorySegment segment;

  private @Nullable Buffer buffer;
  private int matchedSource;
  private int matchedBytes;

  private Receive(
      EngineTask engine,
      int source,
      int tag,
      @Nullable MemorySegment segment,
      BiFunction<Arrival, byte[], T> result) {
    super(engine, 0);
    this.source = source;
    this.tag = tag;
    this.segment = segment;
    this.result = result;
  }

  static Receive<Delivery> intoArray(EngineTask engine, int source, int tag) {
    return new Receive<>(
        engine, source, tag, null, (it, data) -> new Delivery(it.source, it.tag, data));
  }

  static Receive<Receipt> intoSegment(EngineTask engine, int source, int tag, MemorySegment into) {
    Buffer.check("receive", into, true);
    ConfinedGuard.protect(into);
    return new Receive<>(
        engine, source, tag, into, (it, _) -> new Receipt(it.source, it.tag, it.bytes));
  }

  /** Wins the race against {@link #withdraw}, or not. */
  boolean match() {
    if (state.compareAndSet(State.WAITING, State.MATCHED)) {
      return true;
    }
    segment = null;
    return state.compareAndSet(State.DETACHED, State.MATCHED);
  }

  /** Makes it leave the caller's segment alone. Returns false if a message is matched already. */
  boolean detach() {
    return state.compareAndSet(State.WAITING, State.DETACHED);
  }

  boolean isWaiting() {
    return state.get() == State.WAITING || state.get() == State.DETACHED;
  }

  /**
   * Takes a matched message, or starts to. Returns what the future will give, and throws if it
   * cannot, having left the message alone.
   */
  T accept(Arrival message) {
    matchedSource = message.source;
    matchedBytes = message.bytes;
    MemorySegment into = segment;
    if (into == null) {
      byte[] data = message.isSmall() ? message.keep() : new byte[message.bytes];
      buffer = message.isSmall() ? null : reserved(MemorySegment.ofArray(data));
      return result.apply(message, data);
    }
    if (message.bytes > into.byteSize()) {
      throw new IllegalArgumentException(
          "the message from rank %d with tag %d has %d bytes, but the segment only %d; it"
                  .formatted(message.source, tag, message.bytes, into.byteSize())
              + " stays for another receive");
    }
    if (message.isSmall()) {
      message.deliver(into);
    } else {
      Buffer.requireAlive(into);
      buffer = reserved(into.asSlice(0, message.bytes));
    }
    return result.apply(message, NOTHING);
  }

  private static final byte[] NOTHING = {};

  private static Buffer reserved(MemorySegment destination) {
    Buffer reserved = new Buffer(destination);
    long _ = reserved.address(); // Its memory is had now, while the message can still be refused.
    return reserved;
  }

  /** Where MPI is to put the accepted message; null if it was small, and is in place. */
  @Nullable Buffer buffer() {
    return buffer;
  }

  @Override
  boolean withdraw(boolean cancel) {
    boolean withdrawn = state.compareAndSet(State.WAITING, State.WITHDRAWN);
    if (withdrawn) {
      engine.execute(() -> engine.mailbox.forget(this));
    }
    return state.get() == State.WITHDRAWN;
  }

  @Override
  void start() {
    engine.mailbox.post(this);
  }

  @Override
  void release(boolean reusable) {
    if (buffer != null) {
      buffer.release(reusable);
    }
  }

  @Override
  void completeFuture() {
    if (state.get() != State.WITHDRAWN) { // Whoever withdrew it completes the future.
      super.completeFuture();
    }
  }

  IllegalStateException unanswered() {

    return new IllegalStateException("the sender's engine closed with nothing sent for " + this);
  }

  @Override
  int peer() {
    return engine.trace.inWorld(source);
  }

  @Override
  void record(Span span) {
    span.end("receive", engine.trace.inWorld(matchedSource), matchedBytes);
  }

  @Override
  public String toString() {
    return "the receive " + describe(source, tag);
  }

  static String describe(int source, int tag) {
    return "from " + (source == ANY_SOURCE ? "any rank" : "rank " + source) + " with tag " + tag;
  }
}
