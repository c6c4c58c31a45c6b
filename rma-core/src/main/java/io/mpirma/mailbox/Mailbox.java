package io.mpirma.mailbox;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.RankException;
import io.mpirma.RankFailedException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.window.Bounds;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * Sends each message to a rank, where a handler works on it. Messages to one rank are gathered and
 * shipped together. Each is handled once, and those of one sender in order.
 *
 * <p>A mailbox belongs to the thread that opened it; another gets a {@link WrongThreadException}.
 * Handlers run on that thread only, inside {@link #send}, {@link #poll} and {@link #drain}, and
 * never inside each other, so they need no lock.
 *
 * <p>A handler's exception leaves by the call that ran it, and the peers' {@code drain} throws a
 * {@link RankFailedException}. The mailbox can then only be closed.
 *
 * @param <T> the type of the messages
 */
@InheritableMustCall("close")
public final class Mailbox<T extends @NonNull Object> implements AutoCloseable {
  /**
   * Works on the messages that come to this rank.
   *
   * @param <T> the type of the messages
   */
  @FunctionalInterface
  public interface Handler<T extends @NonNull Object> {
    /**
     * Handles one message. It may send, to any mailbox, and make one-sided calls, but no
     * collective.
     *
     * @param out the mailbox itself
     * @param source the rank that sent it
     * @param message a copy of what was sent
     */
    void handle(Mailbox<T> out, int source, T message);
  }

  private final Group group;
  private final String name;
  private final Dispatcher dispatcher;
  private final MailboxClose closing;
  private final Resource resource;
  private final Thread thread = Thread.currentThread();

  /** Within a collective. */
  @SuppressWarnings({"unchecked", "argument"}) // The codec makes the type; no handler runs yet.
  private Mailbox(Group group, Format format, Handler<T> handler) {
    String called = "Mailbox[" + format.name() + "]";
    this.group = group;
    this.name = called;
    this.dispatcher =
        new Dispatcher(
            group.messages(),
            group.agreement(),
            group::awaitPeer,
            group.trace(),
            called,
            format.encoding(),
            (source, message) -> handler.handle(this, source, (T) message));
    this.closing = new MailboxClose(group, called, dispatcher);
    this.resource = Resource.open(group, Collective.CLOSE_MAILBOX, _ -> called, closing);
  }

  /**
   * Collective. Opens a mailbox for this thread.
   *
   * @param <T> the type of the messages
   * @param comm the ranks
   * @param codec the same on every rank
   * @param handler works on the messages that come to this rank
   * @return the mailbox, to be drained and closed
   * @throws IllegalArgumentException on every rank, if codecs differ or an argument is null
   */
  @SuppressWarnings({
    "mustcall",
    "required.method.not.called"
  }) // The lambda's mailbox is the one returned.
  public static <T extends @NonNull Object> Mailbox<T> open(
      Communicator comm, Codec<T> codec, Handler<T> handler) {
    Group group = Internals.membership(comm).intragroup(Collective.OPEN_MAILBOX);
    return group.collectively(
        Collective.OPEN_MAILBOX,
        () -> {
          Format format = codec == null ? null : Internals.format(codec);
          group
              .consensus()
              .requireSame(
                  format == null
                      ? "a mailbox"
                      : "a mailbox of %s, of shape %016x".formatted(format.name(), format.shape()),
                  format == null || handler == null ? "its codec or handler is null" : null,
                  IllegalArgumentException::new);
          return new Mailbox<>(group, Invariant.present(format), handler);
        });
  }

  /**
   * Sends a message, by the next {@link #poll} or {@link #drain} at the latest. It may run
   * handlers, and is slowed while owners fall behind. Inside a handler it does neither.
   *
   * @param rank the owner, which may be this rank
   * @param message encoded before this returns
   * @throws RankException if the rank is outside the communicator
   * @throws IllegalStateException inside a handler, if handlers have sent 4 GiB that no owner has
   *     taken
   */
  public void send(int rank, T message) {
    checkUsable("send");
    Bounds.checkRank("send", rank, group.size());
    dispatcher.send(rank, message);
  }

  /** Ships what is gathered, and handles what has come. It never waits. */
  public void poll() {
    checkUsable("poll");
    dispatcher.poll();
  }

  /**
   * Collective. Returns once every message, and all that those caused in this mailbox, has been
   * handled on every rank. It may be repeated; what is sent after it is never handled inside it.
   *
   * @throws RankFailedException if a handler has thrown on another rank, or in an earlier call
   */
  public void drain() {
    checkOpen("drain");
    boolean thrownBefore = dispatcher.thrown != null;
    group.enter(Collective.DRAIN);
    int failed;
    try {
      failed =
          dispatcher.drain(resource.word(Collective.DRAIN))
              ? -1
              : closing.lowestRank(dispatcher.thrown != null);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
    if (failed >= 0) {
      closing.noteReported();
      if (!thrownBefore) {
        dispatcher.rethrow();
      }
      throw closing.unfinished(failed);
    }
  }

  /**
   * Collective. Frees the mailbox, and handles nothing. A second call does nothing.
   *
   * @throws IllegalStateException on every rank, after closing, if a message is left on any
   * @throws RankFailedException in its place, if an exception is the cause
   */
  @Override
  public void close() {
    if (!resource.isClosed()) {
      checkThread();
    }
    Throwable cause = dispatcher.thrown;
    if (cause == null || closing.isReported) {
      resource.close();
    } else {
      // The program may have caught it, but the peers' drain must still hear of it.
      ProgramCode.requireNone(Collective.CLOSE_MAILBOX);
      resource.closeAfter(cause);
    }
  }

  /** {@return the type of the messages, in no fixed format} */
  @Override
  public String toString() {
    return name;
  }

  private void checkOpen(String call) {
    resource.checkOpen(call, "mailbox");
    checkThread();
  }

  private void checkThread() {
    if (!Thread.currentThread().equals(thread)) {
      throw new WrongThreadException("a mailbox belongs to the thread that opened it");
    }
  }

  private void checkUsable(String call) {
    checkOpen(call);
    if (dispatcher.thrown != null || closing.isReported) {
      throw new IllegalStateException(
          call + " on " + name + ", one of whose handlers has thrown", dispatcher.thrown);
    }
  }
}
