package io.mpirma.tests.rig;

import io.mpirma.junit.internal.Launch;
import io.mpirma.junit.internal.launcher.Mpiexec;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A fresh MPI job, for tests of how a job starts and ends. Others use {@link Ranks}. */
public final class Job {
  public static final String JAVA = Mpiexec.JAVA;

  /** From {@code scripts/test}; it shortens each launch. */
  private static final Path JDK_CLASSES = Setup.ROOT.resolve("rma-tests/target/jdk.jsa");

  /** The body of a {@code main} method. It may capture only serializable values. */
  public interface Program extends Serializable {
    void main() throws Exception;
  }

  private final int ranks;
  private final List<String> wrapper = new ArrayList<>();
  private final List<String> options = new ArrayList<>();
  private final Map<String, String> environment = new HashMap<>();
  private String setup = Setup.NAME;
  private Duration limit = Duration.ofSeconds(90);
  private boolean optimized;

  private Job(int ranks) {
    this.ranks = ranks;
    // Open MPI's launcher otherwise sleeps for 2 s at the end of every failing job.
    environment.put("OMPI_MCA_odls_base_sigkill_timeout", "0");
  }

  public static Job of(int ranks) {
    return new Job(ranks);
  }

  /** Plain {@code java}, with no launcher. */
  public static Job unlaunched() {
    return new Job(0);
  }

  public Job on(String otherSetup) {
    setup = otherSetup;
    return this;
  }

  public Job property(String name, Object value) {
    return option("-D" + name + "=" + value);
  }

  public Job option(String jvmOption) {
    options.add(jvmOption);
    return this;
  }

  /** Page faults are otherwise a quarter of the time of a test with large buffers. */
  public Job withHugePages() {
    options.add("-XX:+UseTransparentHugePages");
    return environment("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
  }

  public Job environment(String name, String value) {
    environment.put(name, value);
    return this;
  }

  /** Puts a command in front of the launcher, or of {@code java}. */
  public Job under(String... command) {
    wrapper.addAll(List.of(command));
    return this;
  }

  /** Turns on the optimizing compiler, which short jobs do faster without. */
  public Job optimized() {
    optimized = true;
    return this;
  }

  public Job within(int seconds) {
    limit = Duration.ofSeconds(seconds);
    return this;
  }

  public Run.Result run(Program program) {
    return start(program).await(limit);
  }

  /** Runs the examples jar as a user does, with no JVM flag that it needs. */
  public Run.Result example(String... arguments) {
    return java(
        Stream.concat(Stream.of("-jar", "" + Setup.EXAMPLES_JAR), Stream.of(arguments))
            .toArray(String[]::new));
  }

  public Run.Result java(String... arguments) {
    return new Run(command(List.of(arguments)), environment, Scratch.FOLDER).await(limit);
  }

  Run start(Program program) {
    Path file = Scratch.file("program");
    try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(file))) {
      out.writeObject(program);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<String> command = new ArrayList<>(launch().command());
    command.addAll(List.of(RankMain.class.getName(), file.toString()));
    return new Run(command, environment, Scratch.FOLDER);
  }

  /** For a main class of the tests. */
  Launch launch() {
    List<String> arguments =
        List.of(
            "-Don=" + setup,
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"));
    return new Launch(ranks, command(arguments), environment, Scratch.FOLDER);
  }

  private List<String> command(List<String> arguments) {
    List<String> command = new ArrayList<>(wrapper);
    if (ranks > 0) {
      command.addAll(List.of(Setup.ROOT + "/scripts/launch", setup, Integer.toString(ranks)));
    }
    command.addAll(List.of(JAVA, "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    if (!optimized) {
      // Most jobs end before compiling their start-up code would pay.
      command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:CompileThresholdScaling=5"));
    }
    if (Files.exists(JDK_CLASSES)) {
      // Under -jar, the JVM would report on stdout that it can use only a part of the archive.
      command.addAll(List.of("-XX:SharedArchiveFile=" + JDK_CLASSES, "-Xlog:cds=off"));
    }
    command.addAll(options);
    command.addAll(arguments);
    return command;
  }
}
