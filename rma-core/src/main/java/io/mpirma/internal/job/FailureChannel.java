package io.mpirma.internal.job;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.MpiTransport;
import io.mpirma.internal.channel.Transport;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.ffi.Requests;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.progress.StopSignal;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * How a set of ranks hears of a failure, and meets at its end. It has a communicator of its own,
 * which lasts until MPI is finalized. Each rank passes a notice on to those 1, 2, 4, … ranks ahead.
 * A notice is the word of an empty frame, and goes by MPI, which the exit can still call. A frame
 * with a negative word is a {@link Survey}'s.
 */
final class FailureChannel {
  /**
   * What a rank knows.
   *
   * @param failed the first rank to fail, in the world
   * @param signal what stopped it with MPI still running, if that is how it failed
   * @param someoneLeft whether any rank has got to its end
   */
  record Notice(int failed, Optional<StopSignal> signal, boolean someoneLeft) {
    static Notice of(int word) {
      int cause = word >> 1;
      return new Notice(
          cause >> StopSignal.BITS,
          StopSignal.numbered(cause % (1 << StopSignal.BITS)),
          (word & 1) != 0);
    }

    int word() {
      int cause = failed << StopSignal.BITS | signal.map(it -> it.number).orElse(0);
      return cause << 1 | (someoneLeft ? 1 : 0);
    }
  }

  private static final int TAG = 0;
  private static final List<Survey.Kind> KINDS = List.of(Survey.Kind.values());

  final long comm;

  /** In the world. */
  final BitSet ranks = new BitSet();

  /** What has come for the survey, which any thread may take. */
  final Queue<Survey.Message> arrivals = new ConcurrentLinkedQueue<>();

  /** For each rank of the communicator, its rank in the world. */
  final int[] inWorld;

  private final int rank;

  private final Transport transport;
  private final int[] ahead;

  /** Collective and blocking. */
  FailureChannel(long parent, int rankInWorld, Network network) {
    int own = Comms.rank(parent);
    int size = Comms.size(parent);
    this.comm = Comms.duplicate(parent);
    this.rank = own;
    this.inWorld =
        LongStream.of(Comms.allGather(comm, rankInWorld)).mapToInt(Math::toIntExact).toArray();
    IntStream.of(inWorld).forEach(ranks::set);
    this.transport = new MpiTransport(comm, TAG, network);
    this.ahead =
        IntStream.iterate(1, it -> it < size, it -> 2 * it).map(it -> (own + it) % size).toArray();
  }

  void poll(Consumer<Notice> heard) {
    transport.flush();
    transport.serve();
    for (int peer; (peer = transport.next()) != Transport.NOBODY; ) {
      long frame = transport.peek(peer);
      int word = Frame.word(frame);
      if (word >= 0) {
        heard.accept(Notice.of(word));
      } else {
        byte[] body = Memory.ALL.asSlice(frame, Frame.bytes(frame)).toArray(JAVA_BYTE);
        arrivals.add(new Survey.Message(peer, KINDS.get(~word), new String(body, UTF_8)));
      }
      transport.release(peer);
    }
  }

  /** A survey has only a few under way to a peer, so they never take a notice's credit. */
  void send(Survey.Message message) {
    if (message.peer() == rank) {
      arrivals.add(message);
      return;
    }
    byte[] body = message.body().getBytes(UTF_8);
    int bytes = body.length;
    long frame = transport.reserve(message.peer(), bytes);
    if (frame != 0) {
      MemorySegment.copy(body, 0, Memory.ALL, JAVA_BYTE, frame, bytes);
      transport.send(message.peer(), ~KINDS.indexOf(message.kind()), bytes);
    }
  }

  /** Ends the sends that have arrived, before MPI is finalized. */
  void flush() {
    transport.flush();
  }

  /** A rank has two to send at most, so a peer without credit has been sent them already. */
  void tell(Notice notice) {
    for (int peer : ahead) {
      if (transport.reserve(peer, 0) != 0) {
        transport.send(peer, notice.word(), 0);
      }
    }
  }

  void tellIn(ProcessExit exit, Notice notice) {
    for (int peer : ahead) {
      long request = Memory.allocate(Long.BYTES + Frame.HEADER);
      Frame.label(request + Long.BYTES + Frame.HEADER, notice.word(), 0);
      Requests.prepareSend(request + Long.BYTES, Frame.HEADER, peer, TAG, comm, request);
      exit.start(request);
    }
  }
}
