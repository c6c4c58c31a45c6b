package io.mpirma.junit.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.HotSpotDiagnosticMXBean;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.job.Membership;
import io.mpirma.internal.job.MpiRuntime;
import java.io.EOFException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectStreamException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The main class of a rank: runs the tasks that arrive on a socket, until it is closed. */
final class RankServer {
  private static final Duration TIME_TO_FINALIZE = Duration.ofSeconds(3);

  /** In a dump: one with a frame outside the JDK, and not one of the two that only listen. */
  private static final Pattern PROGRAMS_THREAD =
      Pattern.compile("(?s)^#\\d+ \"(?!mpi-rma-(tests|watch)\").*\\n +at (?!java\\.|jdk\\.)");

  private final JobFolder folder;
  private final SocketChannel channel;
  private final BlockingQueue<Optional<RankTask>> tasks = new LinkedBlockingQueue<>();
  private volatile int rank = -1;

  private volatile @Nullable Communicator running;

  private RankServer(JobFolder folder, SocketChannel channel) {
    this.folder = folder;
    this.channel = channel;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    JobFolder folder = new JobFolder(Path.of(args[0]));
    try (SocketChannel channel = SocketChannel.open(folder.socket())) {
      RankServer server = new RankServer(folder, channel);
      Thread.ofPlatform()
          .name("mpi-rma-tests")
          .daemon()
          .uncaughtExceptionHandler(
              (_, e) -> {
                e.printStackTrace();
                server.endJob();
              })
          .start(server::listen);
      try (Mpi mpi = Mpi.init()) {
        server.serve(mpi.world());
      }
    }
  }

  /** However the other JVM ends, its socket closes, and so this one ends too. */
  private void listen() {
    try {
      while (true) {
        if (Message.receive(channel) instanceof Message.Run(RankTask task)) {
          tasks.add(Optional.of(task));
        } else {
          new Message.Threads(rank, dumpThreads()).send(channel);
        }
      }
    } catch (EOFException _) {
      tasks.add(Optional.empty());
      LockSupport.parkNanos(TIME_TO_FINALIZE.toNanos());
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("rank " + rank + " cannot read its task", e);
    }
    endJob();
  }

  /** Nobody is left to hear of a test that still runs. */
  private void endJob() {
    try {
      Communicator world = running;
      if (world != null) {
        world.abort(1);
      }
    } finally {
      System.exit(1); // MPI has not started, or has ended.
    }
  }

  /** Unlike {@code Thread.getAllStackTraces}, this has the virtual ones. */
  @SuppressWarnings("dereference.of.nullable") // Every JVM that runs the library has this bean.
  private String dumpThreads() throws IOException {
    Path file = folder.threads(rank);
    ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
        .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
    return Stream.of(Files.readString(file).split("\n\n"))
        .filter(PROGRAMS_THREAD.asPredicate())
        .collect(Collectors.joining("\n\n"))
        .replaceAll("(?m)^ +(at )?(org\\.junit\\.|java\\.base/java\\.util\\.stream\\.).*\n", "");
  }

  @SuppressWarnings("required.method.not.called") // It is the process's output from now on.
  private void serve(Communicator world) throws IOException, InterruptedException {
    rank = world.rank();
    running = world;
    PrintStream output =
        new PrintStream(new FileOutputStream(folder.output(rank).toFile(), true), true, UTF_8) {
          @Override
          public void close() {
            flush(); // It is the next test's too.
          }
        };
    new Message.Ready(rank).send(channel);
    for (Optional<RankTask> task = tasks.take(); task.isPresent(); task = tasks.take()) {
      System.setOut(output);
      System.setErr(output);
      run(task.get(), world);
    }
  }

  @SuppressWarnings("clear.system.property") // They are put back as they were.
  private void run(RankTask task, Communicator world) {
    Membership membership = Internals.membership(world);
    MpiRuntime runtime = membership.group().runtime();

    Properties properties = (Properties) System.getProperties().clone();
    Set<Thread> threads = Thread.getAllStackTraces().keySet();
    Throwable thrown = null;
    try {
      task.run(world, this::begin, early -> report(Message.Stage.CLEANING_UP, early));
    } catch (Throwable e) {
      thrown = e;
    }
    System.setProperties(properties);
    dumpCoverage();
    boolean tidy =
        runtime.holdsOnly(membership.resource())
            && Thread.getAllStackTraces().keySet().stream()
                .allMatch(it -> it.isDaemon() || threads.contains(it));
    report(tidy ? Message.Stage.ENDED_TIDILY : Message.Stage.ENDED, thrown);
  }

  private void begin() {
    try {
      new Message.Begun().send(channel);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** After each task, since a job that is not kept is killed. */
  @SuppressWarnings("nullness") // A static method takes no receiver, and gives the agent.
  private static void dumpCoverage() {
    try {
      Method getAgent = Class.forName("org.jacoco.agent.rt.RT").getMethod("getAgent");
      getAgent.getReturnType().getMethod("dump", boolean.class).invoke(getAgent.invoke(null), true);
    } catch (ReflectiveOperationException _) {
      // This JVM does not run JaCoCo's agent.
    }
  }

  private void report(Message.Stage stage, @Nullable Throwable thrown) {
    Thread.interrupted(); // It would close the channel.
    try {
      try {
        new Message.Outcome(rank, stage, thrown).send(channel);
      } catch (ObjectStreamException _) {
        new Message.Outcome(rank, stage, standInFor(thrown)).send(channel);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** For an exception that cannot be serialized. */
  private static @Nullable Throwable standInFor(@Nullable Throwable thrown) {
    if (thrown == null) {
      return null;
    }
    Throwable standIn = new AssertionError(thrown.toString(), standInFor(thrown.getCause()));
    standIn.setStackTrace(thrown.getStackTrace());
    return standIn;
  }
}
