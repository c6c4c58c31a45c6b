package io.mpirma.tests.rig;

import io.mpirma.Communicator;
import io.mpirma.tests.rig.RankServer.Outcome;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Runs a lambda on every rank of a real job. A job is kept for the next test until one fails, since
 * a launch takes far longer than most tests.
 */
public final class Ranks {
  /** What each rank does. It may capture only serializable values. */
  public interface Body extends Serializable {
    void run(Communicator world) throws Exception;
  }

  private static final long LIMIT_SECONDS = Long.getLong("rankTimeout", 120);
  private static final Map<Integer, Ranks> JOBS = new ConcurrentHashMap<>();

  private final List<SocketChannel> channels = new ArrayList<>();
  private final BlockingQueue<Outcome> outcomes = new LinkedBlockingQueue<>();
  private final Run job;

  private Ranks(int size) throws IOException, InterruptedException {
    String socket = Scratch.FOLDER.resolve(System.nanoTime() + ".socket").toString();
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(socket)).configureBlocking(false);
      Job kept = Job.of(size).withHugePages();
      job = (Setup.isOptimized() ? kept.optimized() : kept).start(() -> RankServer.serve(socket));
      long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(LIMIT_SECONDS);
      while (channels.size() < size) {
        SocketChannel channel = server.accept();
        if (channel != null) {
          channels.add(channel);
        } else if (!job.isAlive() || System.nanoTime() > deadline) {
          throw new AssertionError("the job did not start\n" + job.dumpAndKill());
        } else {
          Thread.sleep(10);
        }
      }
    }
  }

  public static void run(int size, Body body) {
    try {
      Ranks kept = JOBS.remove(size);
      Ranks ranks = kept == null ? new Ranks(size) : kept;
      ranks.execute(body);
      JOBS.put(size, ranks);
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  static void stopAll() {
    for (Ranks ranks : JOBS.values()) {
      try {
        for (SocketChannel channel : ranks.channels) {
          channel.close();
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    JOBS.values().forEach(ranks -> ranks.job.await(Duration.ofSeconds(15)));
  }

  private void execute(Body body) throws IOException, InterruptedException {
    for (SocketChannel channel : channels) {
      new ObjectOutputStream(Channels.newOutputStream(channel)).writeObject(body);
      Thread.startVirtualThread(() -> outcomes.add(read(channel)));
    }
    StringBuilder failures = new StringBuilder();
    for (int i = 0; i < channels.size(); i++) {
      Outcome outcome = outcomes.poll(failures.isEmpty() ? LIMIT_SECONDS : 2, TimeUnit.SECONDS);
      if (outcome == null) {
        throw new AssertionError(
            failures.isEmpty() ? "a rank hangs\n" + job.dumpAndKill() : "" + failures + job.kill());
      }
      if (!outcome.passed()) {
        failures.append("rank %d failed:%n%s".formatted(outcome.rank(), outcome.output()));
      }
    }
    if (!failures.isEmpty()) {
      throw new AssertionError("" + failures + job.kill());
    }
  }

  private static Outcome read(SocketChannel channel) {
    try {
      return (Outcome) new ObjectInputStream(Channels.newInputStream(channel)).readObject();
    } catch (IOException | ClassNotFoundException e) {
      return new Outcome(-1, false, "a rank died: " + e + "\n");
    }
  }
}
