package io.mpirma.junit.internal;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A launcher, or another process that may have children. */
public final class ChildProcess {
  private final Process process;

  public ChildProcess(ProcessBuilder builder) throws IOException {
    process = builder.start();
    process.getOutputStream().close();
  }

  public Process process() {
    return process;
  }

  public boolean endsWithin(Duration limit) {
    return process
        .onExit()
        .thenApply(_ -> true)
        .completeOnTimeout(false, limit.toNanos(), TimeUnit.NANOSECONDS)
        .join();
  }

  /** Ends it and all that it started. */
  public void kill() {
    List<ProcessHandle> family = process.descendants().toList();
    process.destroy(); // Lets a launcher remove its files.
    endsWithin(Duration.ofSeconds(3));
    family.forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().onExit().join();
  }
}
