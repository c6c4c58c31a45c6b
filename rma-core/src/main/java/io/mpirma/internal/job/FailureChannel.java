package io.mpirma.internal.job;

import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.MpiTransport;
import io.mpirma.internal.channel.Transport;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.ffi.Requests;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.progress.StopSignal;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * How a set of ranks hears of a failure, and meets at its end. It has a communicator of its own,
 * which lasts until MPI is finalized. Each rank passes a notice on to those 1, 2, 4, … ranks ahead.
 * A notice is the word of an empty frame, and goes by MPI, which the exit can still call.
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

  final long comm;

  /** In the world. */
  final BitSet ranks;

  private final Transport transport;
  private final int[] ahead;

  /** Collective and blocking. */
  FailureChannel(long parent, BitSet ranks, Network network) {
    int rank = Comms.rank(parent);
    int size = Comms.size(parent);
    this.comm = Comms.duplicate(parent);
    this.ranks = ranks;
    this.transport = new MpiTransport(comm, TAG, network);
    this.ahead =
        IntStream.iterate(1, it -> it < size, it -> 2 * it).map(it -> (rank + it) % size).toArray();
  }

  void poll(Consumer<Notice> heard) {
    transport.flush();
    transport.serve();
    for (int peer; (peer = transport.next()) != Transport.NOBODY; ) {
      int word = Frame.word(transport.peek(peer));
      transport.release(peer);
      heard.accept(Notice.of(word));
    }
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
