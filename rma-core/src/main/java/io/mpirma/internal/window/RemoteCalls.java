package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One-sided operations that the target's progress carries out, whatever its program is doing. A
 * call goes in pieces. Requests and answers have a channel each, so that an answer never waits
 * behind a request.
 *
 * <pre>
 * request   0 operation   8 offset of the piece   16 its bytes   24 the call's bytes   32 the call's words   then data
 * </pre>
 *
 * A frame's word is the call's number, negated in an answer that is an error's text. Calls take
 * turns, so one thread's memory is touched by no other.
 */
public final class RemoteCalls implements Progress.Task {
  /** Which way the data goes. */
  public enum Flow {
    TO_TARGET,
    FROM_TARGET,
    BOTH;

    boolean sends() {
      return this != FROM_TARGET;
    }

    boolean receives() {
      return this != TO_TARGET;
    }
  }

  /** A call to one rank. */
  public abstract static class Call {
    private final int peer;
    private final long bytes;
    private final long[] words;
    private long sent;
    private long answered;

    /** {@code bytes} is not 0. */
    protected Call(int peer, long bytes, long... words) {
      this.peer = peer;
      this.bytes = bytes;
      this.words = words;
    }

    protected abstract void read(long offset, long to, long length);

    protected abstract void write(long from, long offset, long length);
  }

  /** The target's side. One piece at a time comes here, and those of a call in order. */
  public interface Server {
    void serve(Piece piece);
  }

  /** A request, until {@link Server#serve} returns. */
  public static final class Piece {
    public int peer;
    public Flow flow = Flow.BOTH;
    public long offset;
    public long bytes;
    public long total;

    // Addresses: of the data that came, and of the room for the answer.
    public long in;
    public long out;

    private long words;

    public long word(int index) {
      return ALL.get(JAVA_LONG_UNALIGNED, words + (long) index * Long.BYTES);
    }

    public boolean isLast() {
      return offset + bytes == total;
    }
  }

  private static final List<Flow> FLOWS = List.of(Flow.values());
  private static final int HEADER = 4 * Long.BYTES;
  private static final int ERROR_BYTES = 1024;
  private static final int MOST_PIECES = 8;

  /** A transfer that shows no progress for this long is taken to wait for its peer. */
  private static final long MOVING_NANOS = 20_000_000;

  private final Group group;
  private final String name;
  private final Server server;
  private final int headerBytes;
  private final long pollNanos;
  private final Channel requests;
  private final Channel answers;
  private final Termination requestsEnd = new Termination();
  private final Termination answersEnd = new Termination();
  private final Piece piece = new Piece();
  private final AtomicBoolean calling = new AtomicBoolean();

  /** Guards the channels, and the fields below. */
  private final ReentrantLock lock = new ReentrantLock();

  private int number;
  private long lastWork = System.nanoTime();

  /** Whether a call has thrown, and its answers may still come. */
  private boolean strayAnswers;

  private boolean ended;
  private volatile boolean stopped;

  /** Within a collective. Every call has {@code words} words. */
  public RemoteCalls(Group group, String name, int words, long pollNanos, Server server) {
    this.group = group;
    this.name = name;
    this.server = server;
    this.headerBytes = HEADER + words * Long.BYTES;
    this.pollNanos = pollNanos;
    this.requests = group.openChannel();
    this.answers = group.openChannel();
  }

  /** Makes calls to different ranks, all under way together. They are complete on return. */
  public void run(Flow flow, List<? extends Call> calls) {
    try {
      Awaited whoWaits =
          () ->
              "rank %d is still waiting for a peer to serve its operation on %s"
                  .formatted(group.rank(), name);
      group.awaitPeer(
          () -> {
            if (calling.compareAndSet(false, true)) {
              return true;
            }
            var _ = advance(System.nanoTime()); // A callback that waits here holds the pass.
            return false;
          },
          whoWaits);
      boolean done = false;
      try {
        if (stopped) {
          throw new IllegalStateException(name + " is closed");
        }
        number = number % Integer.MAX_VALUE + 1;
        group.awaitPeer(() -> step(flow, calls), whoWaits);
        done = true;
      } finally {
        lock.lock();
        try {
          strayAnswers |= !done;
          calling.set(false);
        } finally {
          lock.unlock();
        }
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean step(Flow flow, List<? extends Call> calls) {
    lock.lock();
    try {
      while (true) {
        boolean done = true;
        boolean moved = false;
        for (Call call : calls) {
          moved |= request(flow, call);
          moved |= takeAnswer(flow, call);
          done &= call.answered == call.bytes;
        }
        if (done) {
          return true;
        } else if (ended) {
          throw new IllegalStateException(name + " is closed");
        } else if (advance(System.nanoTime()) != 0 && !moved) {
          return false;
        }
      }
    } finally {
      lock.unlock();
    }
  }

  @SuppressWarnings("EnumOrdinal") // The number lives for one request between ranks of one job.
  private boolean request(Flow flow, Call call) {
    long bytes =
        Math.min(
            call.bytes - call.sent, (requests.safeFrame(call.peer) - headerBytes) & -Long.BYTES);
    int size = headerBytes + (flow.sends() ? (int) bytes : 0);
    long frame = bytes == 0 ? 0 : requests.reserve(call.peer, size);
    if (frame == 0) {
      return false;
    }
    ALL.set(JAVA_LONG_UNALIGNED, frame, flow.ordinal());
    ALL.set(JAVA_LONG_UNALIGNED, frame + 8, call.sent);
    ALL.set(JAVA_LONG_UNALIGNED, frame + 16, bytes);
    ALL.set(JAVA_LONG_UNALIGNED, frame + 24, call.bytes);
    MemorySegment.copy(call.words, 0, ALL, JAVA_LONG_UNALIGNED, frame + HEADER, call.words.length);
    if (flow.sends()) {
      call.read(call.sent, frame + headerBytes, bytes);
    }
    requests.send(call.peer, number, size);
    call.sent += bytes;
    return true;
  }

  private boolean takeAnswer(Flow flow, Call call) {
    long frame = call.answered == call.bytes ? 0 : answers.peek(call.peer);
    if (frame == 0) {
      return false;
    }
    try {
      int bytes = Frame.bytes(frame);
      if (Frame.word(frame) == -number) {
        throw new RmaException(
            "rank %d could not serve an operation on %s: %s"
                .formatted(call.peer, name, ALL.getString(frame)));
      } else if (Frame.word(frame) == number && flow.receives()) {
        call.write(frame, call.answered, bytes);
        call.answered += bytes;
      } else if (Frame.word(frame) == number) {
        call.answered = call.bytes;
      }
      return true;
    } finally {
      answers.release(call.peer);
    }
  }

  @Override
  public long advance(long now) {
    if (!lock.tryLock()) {
      return pollNanos;
    }
    try {
      if (ended) {
        return Progress.NOTHING_DUE;
      }
      int served = 0;
      while (served < MOST_PIECES && serve() && !piece.isLast()) {
        served++;
      }
      if (served > 0 || piece.bytes > 0) {
        piece.bytes = 0;
        lastWork = now;
        return 0;
      }
      for (int peer;
          strayAnswers && !calling.get() && (peer = answers.next()) != Channel.NOBODY; ) {
        answers.release(peer);
      }
      return isFlushed() || now - lastWork > MOVING_NANOS ? pollNanos : Progress.SOON;
    } catch (RuntimeException e) {
      ended = true;
      group.runtime().fail(name + " can no longer serve its peers: " + e);
      return Progress.NOTHING_DUE;
    } finally {
      lock.unlock();
    }
  }

  private boolean isFlushed() {
    boolean flushed = requests.flush();
    return answers.flush() && flushed;
  }

  /** Returns whether there was a request, and room for its answer. */
  private boolean serve() {
    int peer = requests.next();
    if (peer == Channel.NOBODY) {
      return false;
    }
    long frame = requests.peek(peer);
    Flow flow = FLOWS.get((int) ALL.get(JAVA_LONG_UNALIGNED, frame));
    long bytes = ALL.get(JAVA_LONG_UNALIGNED, frame + 16);
    int answerBytes = flow.receives() ? (int) bytes : 0;
    long answer = answers.reserve(peer, Math.max(answerBytes, ERROR_BYTES));
    if (answer == 0) {
      return false;
    }
    piece.peer = peer;
    piece.flow = flow;
    piece.offset = ALL.get(JAVA_LONG_UNALIGNED, frame + 8);
    piece.bytes = bytes;
    piece.total = ALL.get(JAVA_LONG_UNALIGNED, frame + 24);
    piece.words = frame + HEADER;
    piece.in = frame + headerBytes;
    piece.out = answer;
    String error = attempt();
    if (error != null) {
      ALL.setString(answer, error.substring(0, Math.min(error.length(), ERROR_BYTES / 4)));
      answers.send(peer, -Frame.word(frame), ERROR_BYTES);
    } else if (flow.receives() || piece.isLast()) {
      answers.send(peer, Frame.word(frame), answerBytes);
    }
    requests.release(peer);
    return true;
  }

  private @Nullable String attempt() {
    try {
      server.serve(piece);
      return null;
    } catch (RuntimeException e) {
      return String.valueOf(e.getMessage());
    }
  }

  /** Refuses new calls. Returns whether none is under way. Peers are still served. */
  public boolean stop() {
    stopped = true; // Before the flag is read, as a caller sets that before it reads this.
    return !calling.get();
  }

  /** Within a collective. */
  public boolean settle() {
    long[] requested;
    long[] answered;
    lock.lock();
    try {
      strayAnswers = true;
      var _ = advance(System.nanoTime());
      requested = Termination.count(requests, !isFlushed());
      answered = Termination.count(answers, false);
    } finally {
      lock.unlock();
    }
    boolean reached = requestsEnd.isReached(group.agreement().sum(requested));
    return answersEnd.isReached(group.agreement().sum(answered)) && reached;
  }

  /** On return the server is no longer called. */
  public void end(boolean settled) {
    lock.lock();
    try {
      ended = true;
    } finally {
      lock.unlock();
    }
    group.runtime().progress().remove(this);
    if (settled) {
      group.closeChannel(requests);
      group.closeChannel(answers);
    }
  }
}
