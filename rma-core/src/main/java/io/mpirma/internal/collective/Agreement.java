package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.unwind.CallStack;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * How the ranks of a group find that they are in the same collective, with the same arguments,
 * before any of them blocks in MPI or writes; and how they exchange a few words within it. One
 * thread at a time may use it.
 */
public final class Agreement {
  /** Says in the user's terms what a rank is in, given its {@link Collective#word}. */
  public interface Names {
    String describe(long word, int rank);
  }

  /** As {@link Waiter#await}, so that many ranks can be stepped in one process. */
  public interface Wait {
    boolean await(BooleanSupplier done, Awaited whoWaitsForWhat);
  }

  private static final long AFTER_FAILURE_NANOS = 5_000_000_000L;

  /**
   * A rank that always arrives last never waits, but its program's own MPI calls may be pending.
   */
  private static final int ROUNDS_WITHOUT_MPI = 16;

  /** The word of the round that finds out who differed. */
  private static final long INQUIRY = -2;

  final int rank;
  final int size;
  final Topology topology;
  final Channel channel;
  final Scratch scratch = new Scratch();
  final BlockBuffers smallBuffers = new BlockBuffers(BlockPart.SMALL_BYTES, 64);
  final BlockBuffers largeBuffers = new BlockBuffers(BlockPart.LARGE_BYTES, 12);
  final Contributions contributions;
  final CollectiveTrace events;

  private final Wait wait;
  private final Function<Awaited, String> givesUp;
  private final Breakage breakage;
  private final Names names;
  private final Round round;

  // Made once, so that a round allocates nothing.
  private final BooleanSupplier roundIsOver;
  private final BooleanSupplier doneOrCancelled;
  private final Awaited whoWaits;

  private long word = Collective.DUPLICATE.word(0);
  private long arguments;
  private long length;
  private int rounds;
  private volatile @Nullable RuntimeException cancellation;
  private BooleanSupplier awaited = () -> true;

  @SuppressWarnings({
    "method.invocation",
    "methodref.receiver.bound"
  }) // Nothing waits before this is constructed.
  public Agreement(
      int rank,
      Topology topology,
      Channel channel,
      Wait wait,
      Function<Awaited, String> givesUp,
      Breakage breakage,
      Names names,
      CollectiveTrace events) {
    this.events = events;

    this.rank = rank;
    this.size = topology.size();
    this.topology = topology;
    this.wait = wait;
    this.givesUp = givesUp;
    this.breakage = breakage;
    this.names = names;
    this.channel = channel;
    this.contributions = new Contributions(rank, size);
    this.round = new Round(Schedule.toAll(topology, rank), channel, contributions, events);
    this.roundIsOver = round::advance;
    this.doneOrCancelled = () -> awaited.getAsBoolean() || cancellation != null;

    this.whoWaits =
        new Awaited(
            rank, () -> "in " + names.describe(word, rank) + " for its peers", this::awaitedPeer);
  }

  /** Returns once every rank has named the same collective. */
  public void agree(long collective) {
    agree(collective, 0, 0, contributions.startEmpty());
  }

  /** Runs a collective's first round. Throws on every rank, or on none. */
  void agree(long collective, long withArguments, long withLength, Payload payload) {
    begin(collective, withArguments, withLength, payload);
    await(roundIsOver);
    if (++rounds % ROUNDS_WITHOUT_MPI == 0) {
      channel.transport().serve();
    }
    confirm();
  }

  /** If {@code fault} is not 0, runs the first round with it, and so throws. */
  void refuseIf(long collective, long fault, long number) {
    if (fault != 0) {
      agree(collective, fault, number, contributions.startEmpty());
    }
  }

  /** Within a collective. Sends a payload to one rank, and merges another's into it. */
  void shift(int to, int from, Payload payload) {
    round.beginShift(to, from, payload);
    await(roundIsOver);
  }

  /** A round, during which {@code work} runs again and again, and returns whether it did any. */
  public void meetWhile(long collective, BooleanSupplier work) {
    begin(collective);
    boolean[] over = {false};
    BooleanSupplier moved =
        () -> {
          over[0] = round.advance();
          return over[0] || work.getAsBoolean();
        };
    while (!over[0]) {
      await(moved); // Anew after any work, since a long wait sleeps between its turns.
    }
    confirm();
  }

  // The three steps of agree, for a close that may have to change threads between them.

  public void begin(long collective) {
    begin(collective, 0, 0, contributions.startEmpty());
  }

  public boolean haveAllArrived() {
    return round.advance();
  }

  private void confirm() {
    if (!round.isAgreed()) {
      confirm(CallStack.passingException());
    }
  }

  /** {@code exception} is where one is passing through this rank's call. */
  public void confirm(Optional<String> exception) {
    if (!round.isAgreed()) {
      throw inquire(exception);
    }
  }

  private void begin(long collective, long withArguments, long withLength, Payload payload) {
    word = collective;
    arguments = withArguments;
    length = withLength;
    round.begin(collective, withArguments, withLength, payload);
  }

  private RuntimeException inquire(Optional<String> exception) {
    long[] all = gatherIn(INQUIRY, word, arguments, exception.isPresent() ? 1 : 0, length);
    String replaced =
        exception
            .map(place -> ". This replaces an exception that was passing at " + place)
            .orElse("");
    int other =
        IntStream.range(0, size).filter(peer -> all[4 * peer] != word).findFirst().orElse(-1);
    if (other < 0) {
      return Arguments.refusal(
          Collective.of(word),
          IntStream.range(0, size).mapToLong(peer -> all[4 * peer + 1]).toArray(),
          IntStream.range(0, size).mapToLong(peer -> all[4 * peer + 3]).toArray(),
          replaced);
    }
    int thrower =
        IntStream.range(0, size).filter(peer -> all[4 * peer + 2] != 0).findFirst().orElse(-1);
    int peer = thrower >= 0 && all[4 * thrower] != word ? thrower : other;
    String own = names.describe(word, rank);
    String theirs = names.describe(all[4 * peer], peer);
    RuntimeException mismatch =
        breakage.breakTogether(
            "ranks are in different collectives: rank %s is in %s, rank %s is in %s%s%s"
                .formatted(
                    rank, own, peer, theirs, own.equals(theirs) ? " (another one)" : "", replaced),
            events.trace.inWorld(thrower));
    if (thrower >= 0 && thrower != rank) {
      breakage.check(own);
    }
    return mismatch;
  }

  // Within a collective, on a few words.

  /** The largest of each word over all ranks. */
  public long[] max(long... words) {
    return reduce(Reduction.MAX, words);
  }

  /** The sum of each word over all ranks. */
  public long[] sum(long... words) {
    return reduce(Reduction.SUM, words);
  }

  private long[] reduce(Reduction reduction, long[] words) {
    long[] result = words.clone();
    PartialArray partial = new PartialArray(scratch);
    agree(word, 0, 0, partial.start(Elements.whole(ElementType.INT64, result), reduction));
    partial.finish();
    return result;
  }

  /**
   * As {@link #max}, on a rank where an MPI collective has failed. Its peers may be stuck in that
   * call for good, so after a short wait this breaks the group and returns null.
   */
  public long @Nullable [] maxAfterFailure(Waiter waiter, long... words) {
    long[] result = words.clone();
    PartialArray partial = new PartialArray(scratch);
    begin(word, 0, 0, partial.start(Elements.whole(ElementType.INT64, result), Reduction.MAX));
    if (waiter.awaitSilently(roundIsOver, AFTER_FAILURE_NANOS)) {
      confirm();
      partial.finish();
      return result;
    }
    String why = "MPI failed in " + names.describe(word, rank) + " on rank " + rank + " alone";
    var _ = breakage.breakAlone(why);
    return null;
  }

  /** The words of all ranks, in rank order. */
  public long[] gather(long... words) {
    return gatherIn(word, words);
  }

  /** Leaves alone what the collective's first round has brought. */
  private long[] gatherIn(long collective, long... words) {
    Contributions each = new Contributions(rank, size);
    ElementType.INT64.write(words, 0, words.length, each.start(words.length * Long.BYTES));
    round.begin(collective, 0, 0, each);
    await(roundIsOver);
    confirm();
    long[] data = each.byRank();
    long[] all = new long[size * words.length];
    for (int peer = 0; peer < size; peer++) {
      ElementType.INT64.read(data[peer], all, peer * words.length, words.length);
    }
    each.free();
    return all;
  }

  /** A rank that leaves in the middle of a collective is out of step for good. */
  public void await(BooleanSupplier done) {
    boolean ended;
    try {
      awaited = done;
      ended = done.getAsBoolean() || wait.await(doneOrCancelled, whoWaits);
    } catch (RuntimeException e) {
      leaveBy(e);
      throw e;
    }
    if (!ended) {
      throw giveUp(whoWaits);
    }
    requireNotCancelled();
  }

  /** Another thread may close a segment's arena half-way, and the peers then go on. */
  void afterAgreeing(Runnable move) {
    try {
      move.run();
    } catch (IllegalStateException e) {
      leaveBy(e);
      throw e;
    }
  }

  /** Before the first round of a collective with long data: whether this rank needs no buffers. */
  void sayInPlace(boolean inPlace) {
    round.sayInPlace(inPlace);
  }

  /** After that round: whether every rank has said so. */
  boolean areAllInPlace() {
    return round.areAllInPlace();
  }

  /** Within a collective, after its first round. The peer gets the same answer. */
  boolean sharesMemoryWith(int peer) {
    return round.areAllDirect() && topology.sharesFiles() && topology.shareHost(rank, peer);
  }

  /** Breaks the group, since {@code cause} takes this rank alone out of a collective. */
  private void leaveBy(Throwable cause) {
    if (!breakage.isBroken()) {
      var _ = breakage.breakAlone(names.describe(word, rank) + " failed with " + cause);
    }
  }

  /** From any thread: ends the collective that is under way, and every later one. */
  public void cancel(RuntimeException cause) {
    cancellation = cause;
  }

  public void requireNotCancelled() {
    RuntimeException cause = cancellation;
    if (cause != null) {
      throw cause;
    }
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return size;
  }

  public boolean isBroken() {
    return breakage.isBroken();
  }

  public Channel channel() {
    return channel;
  }

  /** What this rank waits for, within a collective. */
  public Awaited awaited() {
    return whoWaits;
  }

  /** As {@link Awaited#peer}, within a collective. */
  public int awaitedPeer() {
    return events.trace.inWorld(events.awaitedPeer);
  }

  /** Breaks the group because a wait has outlasted {@code closeTimeout}. */
  public RuntimeException giveUp(Awaited what) {
    events.forget();
    return breakage.breakAlone(givesUp.apply(what));
  }

  /** After its last collective. The channel is its maker's to free. */
  public void free() {
    contributions.free();
    smallBuffers.free();
    largeBuffers.free();
  }
}
