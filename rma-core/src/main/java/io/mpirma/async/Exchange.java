package io.mpirma.async;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.job.Progress;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * A neighbour exchange that is set up once and triggered each iteration: {@link #start}, the
 * caller's own work, {@link #await}. It is not collective; its messages are ordinary ones of its
 * engine, and follow that class's rules for buffers. One thread at a time may use it.
 */
@InheritableMustCall("close")
public final class Exchange implements AutoCloseable {
  private record Link(int rank, int tag, MemorySegment buffer) {}

  /**
   * Lists what an exchange sends and receives. Each call checks its arguments as the engine does.
   */
  public static final class Builder {
    private final ProgressEngine engine;
    private final List<Link> sends = new ArrayList<>();
    private final List<Link> receives = new ArrayList<>();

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
      engine.checkMessage("send", rank, tag, buffer);
      sends.add(new Link(rank, tag, buffer));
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
      engine.checkMessage("receive", rank, tag, buffer);
      receives.add(new Link(rank, tag, buffer));
      return this;
    }

    /** {@return the exchange, to be closed before its engine} */
    public Exchange build() {
      return new Exchange(engine, List.copyOf(sends), List.copyOf(receives));
    }
  }

  private enum State {
    READY,
    STARTED,
    FAILED,
    CLOSED
  }

  private final ProgressEngine engine;
  private final List<Link> sends;
  private final List<Link> receives;

  /** The receives and then the sends of the last round. */
  private final List<CompletableFuture<?>> round = new ArrayList<>();

  private State state = State.READY;

  private Exchange(ProgressEngine engine, List<Link> sends, List<Link> receives) {
    this.engine = engine;
    this.sends = sends;
    this.receives = receives;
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
    require(State.READY, "start");
    state = State.FAILED;
    round.clear();
    for (Link link : receives) {
      round.add(engine.receive(link.rank(), link.tag(), link.buffer()));
    }
    for (Link link : sends) {
      round.add(engine.send(link.rank(), link.tag(), link.buffer()));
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
    require(State.STARTED, "await");
    finishRound("Exchange.await()", "");
  }

  /**
   * Awaits a round that is under way. On return nothing writes to the receive buffers, though after
   * a failure the send buffers may be read until the engine closes. A second call does nothing.
   */
  @Override
  public void close() {
    try {
      if (state == State.STARTED) {
        finishRound("Exchange.close()", " (" + Patience.MAY_HAVE_THROWN + ")");
      }
    } finally {
      state = State.CLOSED;
      for (CompletableFuture<?> receive :
          round.subList(0, Math.min(round.size(), receives.size()))) {
        if (!receive.isDone() && !receive.cancel(false)) {
          receive.handle((_, _) -> true).join(); // Matched, and so about to land.
        }
      }
    }
  }

  private void finishRound(String call, String hint) {
    Progress.refuseOnOwnThread(call);
    state = State.FAILED;
    Supplier<String> wait = () -> call + " is still waiting for " + firstUnfinished() + hint;
    if (!Patience.await(this::isRoundOver, wait)) {
      throw Failure.OTHER.of(wait.get() + " and gives up, as -Dio.mpirma.closeTimeout asks");
    }
    state = State.READY;
  }

  private boolean isRoundOver() {
    boolean over = true;
    for (int i = 0; i < round.size(); i++) {
      CompletableFuture<?> message = round.get(i);
      Future.State outcome = message.state();
      if (outcome == Future.State.FAILED) {
        Throwable cause = message.exceptionNow();
        throw cause instanceof RuntimeException failure
            ? failure
            : Failure.OTHER.of("the exchange failed: " + cause, cause);
      }
      if (outcome != Future.State.SUCCESS) {
        over = false;
      } else if (message.resultNow() instanceof Receipt receipt) {
        requireFull(receives.get(i), receipt);
      }
    }
    return over;
  }

  private String firstUnfinished() {
    int first = 0;
    while (first < round.size() - 1 && round.get(first).isDone()) {
      first++;
    }
    boolean receiving = first < receives.size();
    Link link = receiving ? receives.get(first) : sends.get(first - receives.size());
    return "its %s rank %d with tag %d"
        .formatted(receiving ? "receive from" : "send to", link.rank(), link.tag());
  }

  private static void requireFull(Link link, Receipt receipt) {
    if (receipt.length() != link.buffer().byteSize()) {
      throw new IllegalArgumentException(
          "the message %s has %d bytes, but its buffer in the exchange has %d"
              .formatted(
                  Receive.describe(link.rank(), link.tag()),
                  receipt.length(),
                  link.buffer().byteSize()));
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
