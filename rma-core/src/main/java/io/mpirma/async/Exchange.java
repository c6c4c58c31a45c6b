package io.mpirma.async;

import io.mpirma.RankFailedException;
import io.mpirma.RmaException;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.channel.ReceiveBuffer;
import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.unwind.CallStack;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * A neighbour exchange that is set up once and triggered each iteration: {@link #start}, the
 * caller's own work, {@link #await}. It is not collective; its messages are ordinary ones of its
 * engine, and follow that class's rules for buffers. One thread at a time may use it.
 *
 * <p>It also receives into a segment of a confined arena. That costs one more copy, which {@link
 * #await} makes, on the arena's thread.
 */
@InheritableMustCall("close")
public final class Exchange implements AutoCloseable {
  private record Out(int rank, int tag, Supplier<CompletableFuture<?>> send) {}

  private record In(int rank, int tag, ReceiveBuffer buffer) {}

  /** No other thread may write a confined segment, so its message lands beside it. */
  private record Staged(MemorySegment landing, MemorySegment confined) {}

  /**
   * Lists what an exchange sends and receives. Each call checks its arguments as the engine does.
   */
  public static final class Builder {
    private final ProgressEngine engine;
    private final List<Out> sends = new ArrayList<>();
    private final List<In> receives = new ArrayList<>();
    private final List<Staged> staged = new ArrayList<>();

    private Builder(ProgressEngine engine) {
      this.engine = engine;
    }

    /**
     * Adds a message to send in each round.
     *
     * @param rank the neighbour
     * @param tag tells apart the messages to one neighbour
     * @param buffer what it holds at each {@code start} is sent
     * @return this builder
     */
    public Builder send(int rank, int tag, MemorySegment buffer) {
      engine.checkMessage("send", rank, tag, buffer, false);
      sends.add(new Out(rank, tag, () -> engine.send(rank, tag, buffer)));
      return this;
    }

    /**
     * Adds a message to receive in each round.
     *
     * @param rank the neighbour
     * @param tag the tag that it sends with
     * @param buffer is filled by each {@code await}; the message must have exactly its size
     * @return this builder
     */
    public Builder receive(int rank, int tag, MemorySegment buffer) {
      engine.checkMessage("receive", rank, tag, buffer, true);
      MemorySegment landing = buffer;
      if (Loan.isConfined(buffer)) {
        landing = Arena.ofAuto().allocate(buffer.byteSize());
        staged.add(new Staged(landing, buffer));
      }
      receives.add(new In(rank, tag, new Loan(landing)));
      return this;
    }

    /**
     * As {@link #send(int, int, MemorySegment)}, from device memory.
     *
     * @param rank the neighbour
     * @param tag tells apart the messages to one neighbour
     * @param buffer what it holds at each {@code start} is sent
     * @return this builder
     */
    public Builder send(int rank, int tag, DeviceBuffer buffer) {
      var _ = engine.checkMessage("send", rank, tag, buffer);
      sends.add(new Out(rank, tag, () -> engine.send(rank, tag, buffer)));
      return this;
    }

    /**
     * As {@link #receive(int, int, MemorySegment)}, into device memory.
     *
     * @param rank the neighbour
     * @param tag the tag that it sends with
     * @param buffer is filled by each {@code await}; the message must have exactly its size
     * @return this builder
     */
    public Builder receive(int rank, int tag, DeviceBuffer buffer) {
      receives.add(
          new In(rank, tag, new DeviceLoan(engine.checkMessage("receive", rank, tag, buffer))));
      return this;
    }

    /** {@return the exchange, to be closed before its engine} */
    public Exchange build() {
      return new Exchange(engine, List.copyOf(sends), List.copyOf(receives), List.copyOf(staged));
    }
  }

  private enum State {
    READY,
    STARTED,
    FAILED,
    CLOSED
  }

  private final ProgressEngine engine;
  private final List<Out> sends;
  private final List<In> receives;
  private final List<Staged> staged;

  // The last round.
  private final List<Receive<Receipt>> incoming = new ArrayList<>();
  private final List<CompletableFuture<?>> outgoing = new ArrayList<>();

  private final CallStack opened = CallStack.current();
  private State state = State.READY;

  private Exchange(ProgressEngine engine, List<Out> sends, List<In> receives, List<Staged> staged) {
    this.engine = engine;
    this.sends = sends;
    this.receives = receives;
    this.staged = staged;
  }

  /**
   * Begins to set up an exchange.
   *
   * @param engine carries its messages
   * @return a builder with no messages
   */
  public static Builder builder(ProgressEngine engine) {
    return new Builder(engine);
  }

  /**
   * Submits all receives and sends, and returns at once. Leave the buffers alone until {@link
   * #await} returns.
   *
   * @throws IllegalStateException if a round is under way or has failed, or after close
   */
  public void start() {
    engine.task().runtime.failure().check();
    require(State.READY, "start");
    state = State.FAILED;
    incoming.clear();
    outgoing.clear();
    // The sends first, since the neighbours are waiting for them.
    for (Out link : sends) {
      outgoing.add(link.send().get());
    }
    for (In link : receives) {
      Receive<Receipt> receive =
          Receive.into(engine.task(), link.rank(), link.tag(), link.buffer());
      var _ = Submission.submit(receive);
      incoming.add(receive);
    }
    state = State.STARTED;
  }

  /**
   * Waits until the receive buffers are filled and the send buffers are free. Throws the first
   * failure of any message, after which the exchange can only be closed.
   *
   * @throws IllegalArgumentException if a message does not have the size of its buffer
   * @throws IllegalStateException if no round is under way
   */
  public void await() {
    engine.task().runtime.failure().check();
    require(State.STARTED, "await");
    engine.task().runtime.progress().requireOutsidePass("Exchange.await()");
    state = State.FAILED;
    if (!waiter().await(this::isRoundOver, awaited("await"))) {
      throw new RmaException(waiter().givesUp(awaited("await")));
    }
    copyStaged("await");
    state = State.READY;
  }

  private void copyStaged(String call) {
    for (Staged message : staged) {
      Loan.check(call, message.confined(), true);
      message.confined().copyFrom(message.landing());
    }
  }

  /**
   * Awaits a round that is under way. If an exception has caused this call, the round goes on by
   * itself and what it receives is thrown away. On return nothing writes to the receive buffers,
   * unless a rank has failed; after a failure the send buffers may be read until the engine closes.
   * A second call does nothing.
   */
  @Override
  public void close() {
    boolean started = state == State.STARTED;
    boolean byException = started && opened.exceptionSince().isPresent();
    state = State.CLOSED;
    try {
      try {
        if (started && !byException) {
          if (!waiter().awaitInClose(this::isRoundOver, awaited("close"))) {
            throw new RmaException(waiter().givesUp(awaited("close")));
          }
          copyStaged("close");
        }
      } finally {
        releaseBuffers(byException);
      }
    } catch (RankFailedException _) {
      // A close no longer waits, and the program's next call throws it.
    }
  }

  private void releaseBuffers(boolean byException) {
    for (Receive<Receipt> receive : incoming) {
      CompletableFuture<Receipt> future = receive.future();
      boolean released = byException ? receive.detach() : future.cancel(false);
      if (!released) { // Matched, and so about to land.
        waiter().await(future::isDone, Waiter.FOR_EVER, awaited("close"));
      }
    }
    incoming.clear();
  }

  private Waiter waiter() {
    return engine.task().runtime.waiter();
  }

  private boolean isRoundOver() {
    engine.task().ended.completePlain();
    boolean over = true;
    for (int i = 0; i < incoming.size(); i++) {
      CompletableFuture<Receipt> message = incoming.get(i).future();
      if (hasSucceeded(message)) {
        requireFull(receives.get(i), message.resultNow());
      } else {
        over = false;
      }
    }
    for (CompletableFuture<?> message : outgoing) {
      over &= hasSucceeded(message);
    }
    return over;
  }

  private boolean hasSucceeded(CompletableFuture<?> message) {
    Future.State outcome = message.state();
    if (outcome == Future.State.FAILED) {
      engine.task().runtime.failure().check();
      Throwable cause = message.exceptionNow();
      throw cause instanceof RuntimeException failure
          ? failure
          : new RmaException("the exchange failed: " + cause, cause);
    }
    return outcome == Future.State.SUCCESS;
  }

  private Awaited awaited(String call) {
    return new Awaited(
        engine.task().pending.rank,
        () -> subject(call),
        () ->
            incoming.stream()
                .filter(receive -> !receive.future().isDone())
                .mapToInt(Receive::peer)
                .findFirst()
                .orElse(Span.NO_PEER));
  }

  private String subject(String call) {
    Stream<String> unreceived =
        incoming.stream()
            .filter(receive -> !receive.future().isDone())
            .map(receive -> "its receive " + Receive.describe(receive.source, receive.tag));
    Stream<String> unsent =
        IntStream.range(0, outgoing.size())
            .filter(i -> !outgoing.get(i).isDone())
            .mapToObj(sends::get)
            .map(link -> "its send to rank " + link.rank() + " with tag " + link.tag());
    return "in Exchange.%s() for %s"
        .formatted(call, Stream.concat(unreceived, unsent).findFirst().orElse("its round"));
  }

  private static void requireFull(In link, Receipt receipt) {
    if (receipt.length() != link.buffer().bytes()) {
      throw new IllegalArgumentException(
          "the message %s has %s bytes, but its buffer in the exchange has %s"
              .formatted(
                  Receive.describe(link.rank(), link.tag()),
                  receipt.length(),
                  link.buffer().bytes()));
    }
  }

  private void require(State needed, String call) {
    if (state != needed) {
      throw new IllegalStateException(
          call
              + switch (state) {
                case READY -> " on an exchange that has not been started";
                case STARTED -> " on an exchange that is under way; call await() first";
                case FAILED -> " on an exchange whose last round failed";
                case CLOSED -> " on a closed exchange";
              });
    }
  }
}
