package io.mpirma.junit.internal;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A running job whose ranks are {@link RankServer}s. */
@SuppressWarnings({
  "mustcall",
  "required.method.not.called"
}) // The listed channels are closed by hangUp.
final class RankJob {
  private static final Duration TIME_TO_START = Duration.ofMinutes(2);

  /** How long the others get once one rank has failed: they may be waiting for it. */
  private static final Duration TIME_TO_FOLLOW = Duration.ofSeconds(2);

  private static final Duration TIME_TO_ANSWER = Duration.ofSeconds(5);

  final Launch launch;
  private final JobFolder folder = JobFolder.create();
  private final List<SocketChannel> channels = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Message> inbox = new LinkedBlockingQueue<>();
  private volatile @Nullable ChildProcess launcher;

  RankJob(Launch launch) throws IOException {
    this.launch = launch;
  }

  void start() throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(launch.command());
    command.addAll(List.of(RankServer.class.getName(), folder.path().toString()));
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(launch.folder().toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(folder.log().toFile()));
    builder.environment().putAll(launch.environment());
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(folder.socket(), launch.ranks()).configureBlocking(false);
      ChildProcess started = new ChildProcess(builder);
      launcher = started;
      long deadline = System.nanoTime() + TIME_TO_START.toNanos();
      for (int ready = 0; ready < launch.ranks(); ) {
        for (SocketChannel channel; (channel = server.accept()) != null; ) {
          listenTo(channel);
        }
        if (inbox.poll(10, TimeUnit.MILLISECONDS) instanceof Message.Ready) {
          ready++;
        } else if (!started.process().isAlive() || System.nanoTime() - deadline > 0) {
          throw new AssertionError(
              "%s did not start %s ranks. It printed:%n%s"
                  .formatted(command.getFirst(), launch.ranks(), JobFolder.drain(folder.log())));
        }
      }
    }
  }

  private void listenTo(SocketChannel channel) {
    channels.add(channel);
    Thread.startVirtualThread(
        () -> {
          int rank = -1;
          try {
            while (true) {
              Message message = Message.receive(channel);
              rank = message instanceof Message.Ready(int its) ? its : rank;
              inbox.add(message);
            }
          } catch (IOException | ClassNotFoundException e) {
            inbox.add(new Message.Lost(rank, e));
          }
        });
  }

  /** Between tasks. False if a rank has ended since the last. */
  boolean isWhole() {
    return inbox.isEmpty();
  }

  Verdict run(RankTask task, Duration timeout) throws IOException, InterruptedException {
    Verdict verdict = new Verdict(launch.ranks(), timeout);
    tellAll(new Message.Run(task));
    long deadline = System.nanoTime() + Math.max(timeout.toNanos(), TIME_TO_START.toNanos());
    for (Message message; !verdict.haveAllEnded() && (message = next(deadline)) != null; ) {
      verdict.add(message);
      if (verdict.hasFailure()) {
        long now = System.nanoTime();
        deadline = now + Math.min(deadline - now, TIME_TO_FOLLOW.toNanos());
      } else if (message instanceof Message.Begun) {
        deadline = System.nanoTime() + timeout.toNanos();
      }
    }
    if (!verdict.haveAllEnded() && !verdict.hasFailure()) {
      verdict.timeOut();
      tellAll(new Message.ShowThreads());
      deadline = System.nanoTime() + TIME_TO_ANSWER.toNanos();
      for (Message message;
          !verdict.haveAllShownThreads() && (message = next(deadline)) != null; ) {
        verdict.add(message);
      }
    }
    for (int rank = 0; rank < launch.ranks(); rank++) {
      verdict.outputs.add(JobFolder.drain(folder.output(rank)));
    }
    verdict.log = JobFolder.drain(folder.log());
    return verdict;
  }

  private void tellAll(Message message) throws IOException {
    for (SocketChannel channel : channels) {
      message.send(channel);
    }
  }

  private @Nullable Message next(long deadline) throws InterruptedException {
    return inbox.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
  }

  /** Tells the ranks to finalize MPI and exit. */
  void hangUp() {
    for (SocketChannel channel : channels) {
      try {
        channel.close();
      } catch (IOException _) {
        // The rank is killed anyway.
      }
    }
  }

  /** Kills what is left of the job after {@code grace}. */
  void end(Duration grace) {
    hangUp();
    ChildProcess started = launcher;
    if (started != null && !started.endsWithin(grace)) {
      started.kill();
    }
    folder.delete();
  }
}
