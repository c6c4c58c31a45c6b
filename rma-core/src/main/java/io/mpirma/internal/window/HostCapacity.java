package io.mpirma.internal.window;

import io.mpirma.internal.base.SystemFiles;
import io.mpirma.internal.ffi.McaVariable;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;

/** How much window memory this host can back. Whatever cannot be found out is unlimited. */
final class HostCapacity {
  private HostCapacity() {}

  static long freeMemory() {
    List<String> host = SystemFiles.lines(Path.of("/proc/meminfo"));
    long free = Long.MAX_VALUE;
    OptionalLong available = field(host, "MemAvailable:");
    if (available.isPresent()) {
      free = (available.getAsLong() + field(host, "SwapFree:").orElse(0)) * 1024;
    }
    // A container sees the host's meminfo, and its own limit at the root of its cgroup tree.
    OptionalLong limit = field(SystemFiles.lines(Path.of("/sys/fs/cgroup/memory.max")), "");
    if (limit.isPresent()) {
      List<String> use = SystemFiles.lines(Path.of("/sys/fs/cgroup/memory.stat"));
      long used = field(use, "anon ").orElse(0) + field(use, "shmem ").orElse(0);
      free = Math.min(free, limit.getAsLong() - used);
    }
    return free;
  }

  /** The folder in which MPI keeps the memory that ranks of one host share. */
  static String sharedFolder() {
    return McaVariable.named("osc_sm_backing_directory").map(McaVariable::text).orElse("/dev/shm");
  }

  static long freeShared() {
    File folder = new File(sharedFolder());
    return folder.getTotalSpace() == 0 ? Long.MAX_VALUE : folder.getUsableSpace();
  }

  private static OptionalLong field(List<String> lines, String label) {
    return lines.stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).replace("kB", "").strip())
        .filter(number -> number.matches("[0-9]{1,18}"))
        .mapToLong(Long::parseLong)
        .findFirst();
  }
}
