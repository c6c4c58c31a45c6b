package io.mpirma.internal.message;

import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;

/**
 * One structure's place on the {@link MessageLayer}: what it sends goes to its handler on the other
 * rank. One sender's messages to one rank are handled in order. Any thread may call it.
 */
public final class Endpoint {
  /** It runs under the layer's lock, on any thread, and never waits. */
  public interface Handler {
    /** Returns false, having done nothing, to be given the piece again in a moment. */
    boolean handle(Piece piece);
  }

  /** The kind of a message that only asks for its reply. */
  private static final int CONFIRM = 32;

  final int id;
  final String name;
  private final MessageLayer layer;
  private final Handler handler;
  private final Termination termination = new Termination();
  private final Awaited whoWaits;

  // Frames of both streams, and messages that wait for credit.
  long sent;
  long handled;
  int queued;

  /** The peers that were sent something since their last question, and the open questions. */
  private final BitSet unconfirmed = new BitSet();

  private final List<OutgoingMessage> questions = new ArrayList<>();
  private boolean listening;
  private boolean settling;
  private boolean ended;

  Endpoint(MessageLayer layer, int id, String name, Handler handler) {
    this.layer = layer;
    this.id = id;
    this.name = name;
    this.handler = handler;
    this.whoWaits =
        new Awaited(layer.agreement.rank(), () -> "for a peer to serve its operation on " + name);
  }

  /** Keeps every handler out, until {@link #unlock}. It may be taken again by its holder. */
  public void lock() {
    layer.lock();
  }

  public void unlock() {
    layer.unlock();
  }

  /** Whether passes look for its messages. Those that come may be handled even if they do not. */
  public void listen(boolean wanted) {
    lock();
    layer.listeners += Boolean.compare(wanted && !ended, listening);
    listening = wanted && !ended;
    unlock();
  }

  /** Serves the layer once, unless another thread does. Returns whether anything moved. */
  public boolean poll() {
    if (!layer.tryLock()) {
      return false;
    }
    try {
      return layer.poll();
    } finally {
      unlock();
    }
  }

  /** Whether what was sent still needs passes to get on its way. */
  public boolean needsPasses() {
    lock();
    try {
      layer.flush();
      return layer.unflushed || queued > 0;
    } finally {
      unlock();
    }
  }

  public Awaited awaited() {
    return whoWaits;
  }

  /** Whether messages to that rank go through memory. */
  public boolean isNear(int peer) {
    return layer.requests.channel.isNear(peer);
  }

  /** Sends as much as there is credit for, on this thread. Returns whether that was all. */
  public boolean trySend(OutgoingMessage message) {
    lock();
    try {
      var _ = layer.requests.trySend(this, message);
      return !message.sending;
    } finally {
      unlock();
    }
  }

  /** Sends all of it, on this thread. The peer's passes give the credit, not its program. */
  public void send(OutgoingMessage message) {
    if (!trySend(message)) {
      layer.wait.accept(() -> trySend(message) || (poll() && trySend(message)), whoWaits);
    }
  }

  /**
   * Sends it without waiting: passes read what has no credit now, and send it before any later
   * message. A handler may call this. It does nothing if the message is still queued.
   */
  public void post(OutgoingMessage message) {
    lock();
    try {
      if (!ended) {
        unconfirmed.set(message.peer);
        layer.requests.post(this, message);
      }
    } finally {
      unlock();
    }
  }

  /**
   * Sends messages to different ranks, all under way together, and waits for their replies. Only
   * this thread reads and writes their data.
   */
  public void call(List<? extends OutgoingMessage> messages) {
    for (OutgoingMessage message : messages) {
      message.caller = Thread.currentThread();
    }
    boolean done = false;
    try {
      layer.wait.accept(() -> advance(messages), whoWaits);
      done = true;
    } finally {
      if (!done && !BrokenProtocol.exists()) {
        lock();
        messages.forEach(layer.replies::giveUp);
        unlock();
      }
    }
  }

  private boolean advance(List<? extends OutgoingMessage> messages) {
    boolean done = false;
    for (boolean moved = true; moved && !done && layer.tryLock(); ) {
      try {
        done = true;
        moved = false;
        for (OutgoingMessage message : messages) {
          moved |= message.sending && layer.requests.trySend(this, message);
          moved |= message.awaitsReply && layer.replies.receive(message.peer);
          if (message.error != null) {
            throw message.error;
          }
          done &= message.isDone();
        }
        moved = moved || (!done && layer.poll()); // A callback may be holding the pass.

      } finally {
        unlock();
      }
    }
    return done;
  }

  /**
   * Waits until all that this rank has sent or posted has been handled, but not for what other
   * threads send meanwhile. The peers must be listening, unless the communicator is broken. Once it
   * settles it asks no more, as a question might come after the peer's end.
   */
  public void confirm() {
    List<OutgoingMessage> asked;
    lock();
    try {
      questions.removeIf(OutgoingMessage::isDone);

      for (int peer;
          !settling && (peer = unconfirmed.nextSetBit(0)) >= 0;
          unconfirmed.clear(peer)) {
        questions.add(new OutgoingMessage(peer, CONFIRM, Flow.PUT).begin(0));
        post(questions.getLast());
      }
      if (questions.isEmpty()) {
        return;
      }
      asked = List.copyOf(questions);
    } finally {
      unlock();
    }
    layer.wait.accept(() -> areAnswered(asked) || layer.agreement.isBroken(), whoWaits);
  }

  private boolean areAnswered(List<OutgoingMessage> asked) {
    lock();
    try {
      var _ = layer.poll();
      return ended || asked.stream().allMatch(OutgoingMessage::isDone);
    } finally {
      unlock();
    }
  }

  void noteSent(int peer) {
    sent++;
    unconfirmed.set(peer);
    layer.unflushed = true;
  }

  boolean handle(Piece piece) {
    if (ended && piece.kind != CONFIRM) {
      piece.refuse("it is closed there");
    }
    return ended || piece.kind == CONFIRM || handler.handle(piece);
  }

  boolean isEnded() {
    return ended;
  }

  /** As {@link #settle(Supplier)}, with no counts of the structure's own. */
  public boolean settle() {
    return settle(() -> new long[0]);
  }

  /**
   * Within a collective, once only handlers send. It is called until it returns true, which it does
   * on every rank at once: when all that any rank has sent has been handled. {@code others} is
   * asked under the lock, for counts that must stand still too.
   */
  public boolean settle(Supplier<long[]> others) {
    long[] count;
    lock();
    try {
      settling = true;
      listen(true);
      for (int i = 0; i < 16 && layer.poll(); i++) {}
      count = Termination.count(sent, handled, queued > 0, others.get());
    } finally {
      unlock();
    }
    return termination.isReached(layer.agreement.sum(count));
  }

  /** The last sum over all ranks of one of the other counts. */
  public long sumOf(int other) {
    return termination.sumOf(other);
  }

  /**
   * On return its handler is not called, and its messages are not read. It is {@code settled} if
   * none is under way on any rank. A second call does nothing.
   */
  public void end(boolean settled) {
    if (BrokenProtocol.exists()) {
      layer.stop(); // Its lock may be held for ever.
      return;
    }
    lock();
    try {
      if (!ended) {
        listen(false);
        ended = true;
        layer.close(this, settled);
      }
    } finally {
      unlock();
    }
  }
}
