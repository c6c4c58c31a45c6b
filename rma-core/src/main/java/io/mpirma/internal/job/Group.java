package io.mpirma.internal.job;

import io.mpirma.MpiException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.MpiTransport;
import io.mpirma.internal.channel.SharedBlock;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.collective.Breakage;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.CollectiveTrace;
import io.mpirma.internal.collective.Consensus;
import io.mpirma.internal.collective.GatheringCollectives;
import io.mpirma.internal.collective.InPlaceCollectives;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.message.MessageLayer;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.quirk.ConcurrentAllocation;
import io.mpirma.internal.trace.Trace;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The private duplicate of a communicator, and what rides on it. It lives until the last {@link
 * Resource} on it is closed.
 *
 * <p>One rule guards it: what changes here belongs to the thread that has the {@link
 * CollectiveLock}. "Within a collective", anywhere in the library, means that the caller has it.
 */
public final class Group {

  private final MpiRuntime runtime;
  private final long comm;
  private final int rank;
  private final int size;
  private final boolean inter;
  private final Object family;
  private final Agreement agreement;
  private final InPlaceCollectives inPlace;
  private final GatheringCollectives gathering;
  private final Topology topology;
  private final int placeOnHost;
  private final long order;
  private final Trace trace;
  private final Breakage breakage;

  /** Its ranks in the world. */
  final BitSet members = new BitSet();

  private final CollectiveLock lock;
  final GroupResources resources;

  /** The tags in use on {@link #comm}, in pairs. The first is the collectives'. */
  private final BitSet tags = new BitSet();

  private final Map<Channel, Integer> channels = new HashMap<>();

  private @Nullable MessageLayer messages;

  /** Collective. Without a {@code parent}, it starts a family of its own. */
  Group(MpiRuntime runtime, long handle, @Nullable Group parent) {
    this.runtime = runtime;
    this.inter = Comms.isInter(handle);
    this.rank = Comms.rank(handle);
    this.size = Comms.size(handle);
    // Merged, so that both sides of an intercommunicator see the same agreement.
    this.comm = inter ? Comms.merge(handle) : Comms.duplicate(handle);
    this.family = parent == null ? new Object() : parent.family;
    this.resources = new GroupResources();
    long host;
    try {
      host = parent == null ? Comms.hostId(comm) : parent.topology.hostOf(parent.rank);
    } catch (MpiException e) {
      Comms.free(comm);
      throw e;
    }
    int worldRank = Comms.rank(Handles.WORLD);
    long[] all = Comms.allGather(comm, host, ThreadLocalRandom.current().nextLong(), worldRank);
    long[] hosts = IntStream.range(0, all.length / 3).mapToLong(i -> all[3 * i]).toArray();
    this.order = all[1];
    this.topology =
        new Topology(
            hosts,
            parent == null ? canShareFiles(comm, hosts, host) : parent.topology.sharesFiles());
    // The launcher's word comes first, as a communicator of the program may lack some of the world.
    this.placeOnHost =
        parent != null
            ? parent.placeOnHost
            : Launcher.current()
                .placeOnHost()
                .orElse(
                    Arrays.binarySearch(topology.ranksBeside(Comms.rank(comm)), Comms.rank(comm)));
    this.trace = new Trace(worldRank, peer -> (int) all[3 * peer + 2]);
    this.breakage = new Breakage(runtime.failure());
    for (int i = 2; i < all.length; i += 3) {
      members.set((int) all[i]);
    }
    CollectiveTrace events = new CollectiveTrace(trace, order);
    this.agreement =
        new Agreement(
            Comms.rank(comm),
            topology,
            new Channel(new MpiTransport(comm, 0, runtime.network()), topology, Comms.rank(comm)),
            runtime.waiter()::await,
            runtime.waiter()::givesUp,
            breakage,
            resources::describe,
            events);
    this.lock = new CollectiveLock(runtime, breakage, resources, events);
    this.inPlace = new InPlaceCollectives(agreement);
    this.gathering = new GatheringCollectives(agreement);
  }

  /** Collective and blocking. Containers may keep the processes of one host from each other. */
  private static boolean canShareFiles(long comm, long[] hosts, long host) {
    long[] blocks = Comms.allGather(comm, SharedBlock.allocate(0).words());
    boolean reaches =
        IntStream.range(0, hosts.length)
            .allMatch(
                peer ->
                    hosts[peer] != host
                        || SharedBlock.of(blocks, SharedBlock.WORDS * peer).isReachable());
    return LongStream.of(Comms.allGather(comm, reaches ? 1 : 0)).allMatch(it -> it == 1);
  }

  public MpiRuntime runtime() {
    return runtime;
  }

  public long comm() {
    return comm;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return size;
  }

  /** This rank's place among the world's ranks on its host. */
  public int placeOnHost() {
    return placeOnHost;
  }

  public Topology topology() {
    return topology;
  }

  public Breakage breakage() {
    return breakage;
  }

  public Trace trace() {
    return trace;
  }

  public CollectiveLock lock() {
    return lock;
  }

  /** Within a collective. */
  public Consensus consensus() {
    return new Consensus(agreement, rank, size);
  }

  /** Within a collective. */
  public Agreement agreement() {
    return agreement;
  }

  /** Within a collective. */
  public InPlaceCollectives inPlace() {
    return inPlace;
  }

  /** Within a collective. */
  public GatheringCollectives gathering() {
    return gathering;
  }

  /** Within a collective, so that every rank gets the same tags. Nothing is sent. */
  public Channel openChannel() {
    int pair = tags.nextClearBit(1);
    tags.set(pair);
    Channel channel =
        new Channel(new MpiTransport(comm, 2 * pair, runtime.network()), topology, rank);
    channels.put(channel, pair);
    return channel;
  }

  /** Within a collective, once all of its traffic has ended. */
  public void closeChannel(Channel channel) {
    channel.free();
    tags.clear(Invariant.present(channels.remove(channel)));
  }

  /** Within a collective. */
  public MessageLayer messages() {
    MessageLayer known = messages;
    if (known == null) {
      known =
          new MessageLayer(
              openChannel(),
              openChannel(),
              agreement,
              this::awaitPeer,
              runtime.progress()::schedule,
              runtime::fail);
      messages = known;
    }
    return known;
  }

  /** Within a collective. It has an order of collectives of its own. */
  public Agreement openAgreement(Breakage its) {
    return new Agreement(
        rank,
        topology,
        openChannel(),
        runtime.waiter()::await,
        runtime.waiter()::givesUp,
        its,
        resources::describe,
        new CollectiveTrace(trace, order));
  }

  public void closeAgreement(Agreement other) {
    other.free();
    closeChannel(other.channel());
  }

  /** Within its last collective. */
  void free() {
    MessageLayer layer = messages;
    if (layer != null) {
      layer.settle();
      layer.channels().forEach(this::closeChannel);
    }
    inPlace.free();
    gathering.free();
    agreement.free();
    agreement.channel().free();
    Comms.free(comm);
  }

  /** Why an intercommunicator cannot serve; null for any other. */
  public @Nullable String refusalAsIntercommunicator() {
    return inter
        ? "rank "
            + rank
            + " passed an intercommunicator; join its two groups first with MPI_Intercomm_merge"
            + " (mpi.Intercomm.merge)"
        : null;
  }

  /** A place among all groups that is the same on every rank. */
  long order() {
    return order;
  }

  /** Whether both descend from one call that wrapped a handle. */
  boolean isRelatedTo(Group other) {
    return family.equals(other.family);
  }

  /** Runs {@code body} once every rank is known to be in the same collective. */
  public <R> R collectively(Collective collective, Supplier<R> body) {
    return collectively(collective, 0, body);
  }

  <R> R collectively(Collective collective, long serial, Supplier<R> body) {
    enter(collective);
    try {
      agreement.agree(collective.word(serial));
      return body.get();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      lock.release();
    }
  }

  /** Takes the lock, after this process's earlier collectives, pending closes included. */
  public void enter(Collective collective) {
    runtime.progress().requireOutsidePass(collective);
    ProgramCode.requireNone(collective);
    awaitPendingCloses();
    runtime.completeSends();
    lock.take(collective);
  }

  /** A barrier that goes by the name of {@code collective}. */
  public void meet(Collective collective) {
    var _ = collectively(collective, 0, () -> true);
  }

  public void awaitPendingCloses() {
    runtime.closes.awaitThoseBefore(this);
  }

  /** Waits for a peer's passes, or for the end of a one-sided operation that it is in. */
  public void awaitPeer(BooleanSupplier done, Awaited whoWaits) {
    if (!runtime.waiter().awaitService(done, whoWaits)) {
      throw agreement.giveUp(whoWaits);
    }
  }

  /**
   * Within a collective. As {@link #blocking}, while no other thread of its ranks makes a window or
   * communicator.
   */
  public <R> R allocating(Supplier<R> make) {
    return ConcurrentAllocation.inTurn(word -> agreement.max(word)[0], () -> blocking(make));
  }

  /** Within a collective. Makes blocking collective calls of MPI, and no others that wait. */
  public <R> R blocking(Supplier<R> calls) {
    Awaited awaited = agreement.awaited();
    return runtime.blockingCalls.run(comm, calls, awaited, () -> agreement.giveUp(awaited));
  }
}
