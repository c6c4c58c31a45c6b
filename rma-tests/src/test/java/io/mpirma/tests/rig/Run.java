package io.mpirma.tests.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.junit.internal.ChildProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A child process, with its output kept and a limit on its time. */
public final class Run {
  /** The value that removes a variable from the environment. */
  public static final String UNSET = "(unset)";

  private final List<String> command;
  private final ChildProcess child;
  private final Path out;
  private final Path err;
  private final long start = System.nanoTime();

  /** What a process left behind. */
  public record Result(int exit, String out, String err, Duration took) {
    public Result assertSuccess() {
      assertThat(exit).as("exit status of%n%s", this).isZero();
      return this;
    }

    public Result assertStatus(int status) {
      assertThat(exit).as("exit status of%n%s", this).isEqualTo(status);
      assertThat(out + err).doesNotContain("A fatal error has been detected");
      return this;
    }

    /** Asserts a failure that is not a crash, with each of the causes on stderr. */
    public Result assertFailure(String... causes) {
      assertThat(exit).as("exit status of%n%s", this).isNotZero();
      assertThat(err).as("stderr").contains(causes);
      assertThat(out + err).doesNotContain("A fatal error has been detected");
      return this;
    }

    @Override
    public String toString() {
      return "--- stdout\n" + tail(out) + "--- stderr\n" + tail(err);
    }

    private static String tail(String text) {
      String said =
          text.replaceAll("(?m)^.*(reachable pairing|OSC UCX component priority).*\n\\s*", "");
      return said.substring(Math.max(0, said.length() - 30_000));
    }
  }

  public Run(List<String> command, Map<String, String> environment, Path folder) {
    this.command = command;
    try {
      out = Scratch.file("out");
      err = Scratch.file("err");
      ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
      builder.environment().putAll(environment);
      builder.environment().values().removeIf(UNSET::equals);
      child = new ChildProcess(builder.redirectOutput(out.toFile()).redirectError(err.toFile()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs a command to its end, in a scratch folder. */
  public static Result of(String... command) {
    return new Run(List.of(command), Map.of(), Scratch.FOLDER).await(Duration.ofMinutes(2));
  }

  public Process process() {
    return child.process();
  }

  /** Returns once the running process has printed {@code text}. */
  public void awaitOutput(String text, Duration limit) throws InterruptedException {
    while (!read(out).contains(text)) {
      if (process().waitFor(Duration.ofMillis(10)) || System.nanoTime() - start > limit.toNanos()) {
        throw new AssertionError(command + " did not print " + text + "\n" + dumpAndKill());
      }
    }
  }

  public Result await(Duration limit) {
    if (!child.endsWithin(limit)) {
      throw new AssertionError(command + " did not end within " + limit + "\n" + dumpAndKill());
    }
    return result();
  }

  /** Has every JVM print its threads, then ends the process and its descendants. */
  private Result dumpAndKill() {
    process()
        .descendants()
        .filter(it -> it.info().command().orElse("").endsWith("/java"))
        .forEach(jvm -> of("kill", "-QUIT", Long.toString(jvm.pid())));
    child.endsWithin(Duration.ofSeconds(1));
    child.kill();
    return result();
  }

  private Result result() {
    Duration took = Duration.ofNanos(System.nanoTime() - start);
    return new Result(process().exitValue(), read(out), read(err), took);
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
