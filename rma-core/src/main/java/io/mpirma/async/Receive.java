package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.channel.ReceiveBuffer;
import io.mpirma.internal.trace.Span;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A tagged message to receive. Until one is matched to it, it can be withdrawn. */
final class Receive<T> extends Request<T> {
  static final int ANY_SOURCE = -1;

  private static final byte[] NOTHING = {};

  private enum State {
    WAITING,
    /** Still waiting, but for a message that nobody will read. */
    DETACHED,
    MATCHED,
    WITHDRAWN
  }

  final int source;
  final int tag;

  // Guarded by the pass: its place among those that wait or land, and its age.
  Chain.@Nullable Node<Receive<?>> queued;
  long order;

  private final BiFunction<Arrival, byte[], T> result;
  private final AtomicReference<State> state = new AtomicReference<>(State.WAITING);

  /** Null for a new array. */
  private @Nullable ReceiveBuffer destination;

  private byte[] array = NOTHING;
  private @Nullable Arrival message;

  private Receive(
      EngineTask engine,
      int source,
      int tag,
      @Nullable ReceiveBuffer destination,
      BiFunction<Arrival, byte[], T> result) {
    super(engine);
    this.source = source;
    this.tag = tag;
    this.destination = destination;
    this.result = result;
  }

  static Receive<Delivery> intoArray(EngineTask engine, int source, int tag) {
    return new Receive<>(
        engine, source, tag, null, (it, data) -> new Delivery(it.source, it.tag, data));
  }

  static Receive<Receipt> into(EngineTask engine, int source, int tag, ReceiveBuffer into) {
    return new Receive<>(
        engine, source, tag, into, (it, _) -> new Receipt(it.source, it.tag, it.bytes));
  }

  /** Wins the race against {@link #withdraw}, or not. */
  boolean match() {
    if (state.compareAndSet(State.WAITING, State.MATCHED)) {
      return true;
    }
    destination = null;
    return state.compareAndSet(State.DETACHED, State.MATCHED);
  }

  /** Makes it leave the caller's segment alone. Returns false if a message is matched already. */
  boolean detach() {
    return state.compareAndSet(State.WAITING, State.DETACHED);
  }

  /** Throws if it cannot take the message. */
  void accept(Arrival message) {
    this.message = message;
    ReceiveBuffer into = destination;
    if (into == null) {
      array = new byte[message.bytes];
      destination = new Loan(MemorySegment.ofArray(array));
    } else if (message.bytes <= into.bytes()) {
      into.requireAlive();
    } else {
      throw new IllegalArgumentException(
          "the message from rank %s with tag %s has %s bytes, but the segment only %s; it"
                  .formatted(message.source, tag, message.bytes, into.bytes())
              + " stays for another receive");
    }
  }

  /** Once its message is whole. */
  void finish() {
    Arrival whole = message();
    String error = whole.error;
    if (error != null) {
      whole.free();
      destination().end(true);
      fail(
          new RmaException(
              "rank %s could not read its message with tag %s from its device: %s"
                  .formatted(whole.source, tag, error)),
          true);
      return;
    }
    if (!whole.isOffer()) {
      destination().write(whole.address, 0, whole.bytes);
      whole.free();
    }
    try {
      destination().complete();
    } catch (IllegalStateException | RmaException e) {
      fail(e, true);
      return;
    }
    succeed(result.apply(whole, array));
  }

  // These two once it has accepted a message.

  Arrival message() {
    return Invariant.present(message);
  }

  ReceiveBuffer destination() {
    return Invariant.present(destination);
  }

  @Override
  boolean withdraw(boolean cancel) {
    boolean withdrawn = state.compareAndSet(State.WAITING, State.WITHDRAWN);
    if (withdrawn) {
      engine.execute(() -> engine.incoming.matching.forget(this));
    }
    return state.get() == State.WITHDRAWN;
  }

  @Override
  boolean startAtOnce() {
    engine.start(this);
    return true;
  }

  @Override
  void start() {
    engine.incoming.matching.post(this);
  }

  @Override
  void release(boolean reusable) {
    if (destination != null && !reusable) {
      destination.end(false);
    }
  }

  @Override
  void completeFuture() {
    if (state.get() != State.WITHDRAWN) { // Whoever withdrew it completes the future.
      super.completeFuture();
    }
  }

  @Override
  int peer() {
    return engine.trace.inWorld(source);
  }

  @Override
  void record(Span span) {
    span.end("receive", engine.trace.inWorld(message().source), message().bytes);
  }

  @Override
  public String toString() {
    return "the receive " + describe(source, tag);
  }

  static String describe(int source, int tag) {
    return "from " + (source == ANY_SOURCE ? "any rank" : "rank " + source) + " with tag " + tag;
  }
}
