package io.mpirma.internal.job;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.ffi.Requests;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * How a set of ranks hears of a failure, and meets at its end. It has a communicator of its own,
 * which lasts until MPI is finalized. Each rank passes a notice on to those 1, 2, 4, … ranks ahead.
 */
final class FailureChannel {
  /**
   * What a rank knows.
   *
   * @param failed the first rank to fail, in the world
   * @param someoneLeft whether any rank has got to its end
   */
  record Notice(int failed, boolean someoneLeft) {}

  private static final int TAG = 0;
  private static final int BYTES = 8;

  // Behind a request lie a flag for testing it, and its message.
  private static final int FLAG = 8;
  private static final int MESSAGE = 16;

  final long comm;

  /** In the world. */
  final BitSet ranks;

  private final int rank;
  private final int size;

  /**
   * One for each distance. They name their sources, since MPICH can lose a message to any other.
   */
  private final long[] receives;

  /** Collective and blocking. */
  FailureChannel(long parent, BitSet ranks) {
    this.comm = Comms.duplicate(parent);
    this.ranks = ranks;
    this.rank = Comms.rank(comm);
    this.size = Comms.size(comm);
    this.receives = new long[Integer.SIZE - Integer.numberOfLeadingZeros(size - 1)];
    Arrays.setAll(receives, _ -> Memory.allocate(MESSAGE + BYTES));
  }

  void listen() {
    IntStream.range(0, receives.length).forEach(this::listen);
  }

  private void listen(int link) {
    long request = receives[link];
    Requests.receive(
        request + MESSAGE, BYTES, Math.floorMod(rank - (1 << link), size), TAG, comm, request);
  }

  void poll(Consumer<Notice> heard) {
    for (int link = 0; link < receives.length; link++) {
      long request = receives[link];
      while (Requests.test(request, request + FLAG)) {
        long word = ALL.get(JAVA_LONG, request + MESSAGE);
        listen(link);
        heard.accept(new Notice((int) (word >> 1), (word & 1) != 0));
      }
    }
  }

  void tell(Notice notice) {
    for (int link = 0; link < receives.length; link++) {
      long request = message(notice);
      Requests.send(request + MESSAGE, BYTES, ahead(link), TAG, comm, false, request);
      Requests.forget(request);
    }
  }

  void tellIn(ProcessExit exit, Notice notice) {
    for (int link = 0; link < receives.length; link++) {
      long request = message(notice);
      Requests.prepareSend(request + MESSAGE, BYTES, ahead(link), TAG, comm, request);
      exit.start(request);
    }
  }

  private int ahead(int link) {
    return (rank + (1 << link)) % size;
  }

  private static long message(Notice notice) {
    long request = Memory.allocate(MESSAGE + BYTES);
    ALL.set(
        JAVA_LONG, request + MESSAGE, (long) notice.failed() << 1 | (notice.someoneLeft() ? 1 : 0));
    return request;
  }

  void stopListening() {
    LongStream.of(receives).forEach(Requests::cancel);
  }
}
