package io.mpirma.tests.scale;

import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.collective.Breakage;
import io.mpirma.internal.collective.CollectiveTrace;
import io.mpirma.internal.collective.GatheringCollectives;
import io.mpirma.internal.collective.InPlaceCollectives;
import io.mpirma.internal.message.MessageLayer;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.trace.Trace;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/**
 * Many ranks in one JVM, on the real channel, collectives and message layer over a {@link
 * FakeTransport}. In each step every rank, one at a time and in a seeded order, runs until it has
 * to wait.
 */
public final class Cluster implements AutoCloseable {
  private static final int MOST_STEPS = 3_000;

  /**
   * The steps of a run; and the most that any one rank has sent and been sent, and with how many.
   */
  public record Cost(int steps, long frames, long bytes, long peers) {}

  /** One rank's part of a communicator, and of a structure on it. */
  public final class Rank {
    public final int id;
    public final Agreement agreement;

    public final MessageLayer messages;

    final InPlaceCollectives inPlace;
    final GatheringCollectives gathering;

    /** The addresses of the blocks that it has given to its transport. */
    final List<Long> lent = new ArrayList<>();

    private final Semaphore resumed = new Semaphore(0);
    private final BitSet peers = new BitSet();

    private BooleanSupplier awaited = () -> true;
    private boolean ended;
    private long frames;
    private long bytes;

    private Rank(int id, List<Channel> channels, Topology topology) {
      this.id = id;
      this.agreement =
          new Agreement(
              id,
              topology,
              channels.get(0),
              (done, _) -> pauseUntil(done),
              Awaited::describe,
              new Breakage(new Failure()),
              (word, _) -> "collective " + word,
              new CollectiveTrace(Trace.ofWorld(id), 0));
      this.messages =
          new MessageLayer(
              channels.get(1),
              channels.get(2),
              agreement,
              (done, _) -> pollUntil(done),
              (_, _) -> {},
              why -> failures.add(new AssertionError("rank " + id + " failed: " + why)));
      this.inPlace = new InPlaceCollectives(agreement);
      this.gathering = new GatheringCollectives(agreement);
    }

    /** Asks on the rank's own thread, once in each step. */
    public void pollUntil(BooleanSupplier done) {
      while (!done.getAsBoolean()) {
        pauseUntil(() -> true);
      }
    }

    private boolean pauseUntil(BooleanSupplier done) {
      awaited = done;
      paused.release();
      resumed.acquireUninterruptibly();
      return true;
    }

    private void start(Consumer<Rank> program) {
      ended = false;
      frames = 0;
      bytes = 0;
      peers.clear();

      awaited = () -> true;
      Thread.startVirtualThread(
          () -> {
            resumed.acquireUninterruptibly();
            try {
              program.accept(this);
            } catch (RuntimeException | Error e) {
              failures.add(new AssertionError("rank " + id + " failed: " + e, e));
            }
            ended = true;
            paused.release();
          });
    }
  }

  private final List<Rank> ranks = new ArrayList<>();
  private final List<AssertionError> failures = new ArrayList<>();
  private final Semaphore paused = new Semaphore(0);
  private final Random random = new Random(1);
  private int step;

  /** With {@code sharesFiles}, the ranks of a host use real shared memory. */
  public Cluster(int size, int ranksOnAHost, boolean sharesFiles) {
    Topology topology =
        new Topology(LongStream.range(0, size).map(it -> it / ranksOnAHost).toArray(), sharesFiles);
    List<List<FakeTransport>> networks =
        List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    for (int id = 0; id < size; id++) {
      List<Channel> channels = new ArrayList<>();
      for (List<FakeTransport> network : networks) {
        network.add(new FakeTransport(this, id, network));
        channels.add(new Channel(network.getLast(), topology, id));
      }
      ranks.add(new Rank(id, channels, topology));
    }
  }

  /** Runs {@code program} on every rank. */
  public Cost run(Consumer<Rank> program) {
    int before = step;
    ranks.forEach(rank -> rank.start(program));
    // From a virtual thread, a hand-over needs no system call.
    CompletableFuture.runAsync(this::stepToTheEnd, Thread::startVirtualThread).join();
    return new Cost(
        step - before,
        most(rank -> rank.frames),
        most(rank -> rank.bytes),
        most(rank -> rank.peers.cardinality()));
  }

  private void stepToTheEnd() {
    List<Rank> running = new ArrayList<>(ranks);
    for (int last = step + MOST_STEPS; !running.isEmpty(); step++) {
      if (step == last) {
        throw new AssertionError("rank " + running.getFirst().id + " waits for ever");
      }
      Collections.shuffle(running, random);
      for (Rank rank : running) {
        while (rank.messages.advance(0) == 0) {}
        if (rank.awaited.getAsBoolean()) {
          rank.resumed.release();
          paused.acquireUninterruptibly();
        }
        if (!failures.isEmpty()) {
          throw failures.getFirst();
        }
      }
      running.removeIf(rank -> rank.ended);
    }
  }

  private long most(ToLongFunction<Rank> measure) {
    return ranks.stream().mapToLong(measure).max().orElseThrow();
  }

  int step() {
    return step;
  }

  void lend(int rank, long address) {
    ranks.get(rank).lent.add(address);
  }

  void count(int from, int to, int bytes) {
    for (Rank rank : List.of(ranks.get(from), ranks.get(to))) {
      rank.frames++;
      rank.bytes += bytes;
      rank.peers.set(rank.id == from ? to : from);
    }
  }

  @Override
  public void close() {
    for (Rank rank : ranks) {
      rank.inPlace.free();
      rank.gathering.free();
      rank.agreement.free();
      rank.agreement.channel().free();
      rank.messages.channels().forEach(Channel::free);
    }
  }
}
