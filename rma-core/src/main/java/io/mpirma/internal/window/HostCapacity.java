package io.mpirma.internal.window;

import io.mpirma.internal.base.SystemFiles;
import io.mpirma.internal.ffi.McaVariable;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** How much window memory this host can back. Whatever cannot be found out is unlimited. */
final class HostCapacity {
  private static final List<Limit> LIMITED =
      limits(Path.of("/sys/fs/cgroup"), SystemFiles.lines(Path.of("/proc/self/cgroup")));

  private HostCapacity() {}

  static long freeMemory() {
    List<String> host = SystemFiles.lines(Path.of("/proc/meminfo"));
    long free = Long.MAX_VALUE;
    OptionalLong available = field(host, "MemAvailable:");
    if (available.isPresent()) {
      free = (available.getAsLong() + field(host, "SwapFree:").orElse(0)) * 1024;
    }
    return Math.min(free, freeAddressSpace());
  }

  /** Under {@code ulimit -v}. Each rank maps the windows of its whole host. */
  private static long freeAddressSpace() {
    OptionalLong limit =
        field(SystemFiles.lines(Path.of("/proc/self/limits")), "Max address space");
    return limit.isEmpty()
        ? Long.MAX_VALUE
        : limit.getAsLong()
            - field(SystemFiles.lines(Path.of("/proc/self/status")), "VmSize:").orElse(0) * 1024;
  }

  /** The room in each control group that holds this process and has a limit. */
  static List<Room> controlGroups() {
    return LIMITED.stream().map(Limit::room).toList();
  }

  /** The bytes free in a control group, which its ranks share. */
  record Room(long group, long free) {
    static final Room UNLIMITED = new Room(0, Long.MAX_VALUE);
  }

  /** The memory limit of a container or a batch job, which {@code /proc/meminfo} does not show. */
  record Limit(Path folder, long bytes) {
    /** A group is known by its inode: every container sees its own at the same path. */
    Room room() {
      try {
        return new Room(
            Files.getAttribute(folder, "unix:ino") instanceof Long inode ? inode : 0, free());
      } catch (IOException _) {
        return Room.UNLIMITED; // The group has gone.
      }
    }

    /** File cache is given up on demand, and does not count. The labels are of cgroup v2 and v1. */
    long free() {
      List<String> stat = SystemFiles.lines(folder.resolve("memory.stat"));
      return bytes
          - field(stat, "anon ").orElse(field(stat, "total_rss ").orElse(0))
          - field(stat, "total_shmem ").orElse(field(stat, "shmem ").orElse(0));
    }
  }

  /** The limits on the groups that {@code memberships} name, and on their ancestors. */
  static List<Limit> limits(Path root, List<String> memberships) {
    List<Limit> limits = new ArrayList<>();
    for (String line : memberships) {
      String[] parts = line.split(":", 3);
      boolean v2 = parts[1].isEmpty();
      Path top = v2 ? root : root.resolve("memory");
      Path folder = v2 || parts[1].contains("memory") ? Path.of(top + parts[2]).normalize() : null;
      for (; folder != null && folder.startsWith(top); folder = folder.getParent()) {
        Path file = folder.resolve(v2 ? "memory.max" : "memory.limit_in_bytes");
        OptionalLong bytes = field(SystemFiles.lines(file), "");
        if (bytes.isPresent()) {
          limits.add(new Limit(folder, bytes.getAsLong()));
        }
      }
    }
    return limits;
  }

  /** The folder in which MPI keeps the memory that ranks of one host share. */
  static String sharedFolder() {
    return McaVariable.withText("osc_sm_backing_directory")
        .map(McaVariable::text)
        .orElse("/dev/shm");
  }

  static long freeShared() {
    File folder = new File(sharedFolder());
    return folder.getTotalSpace() == 0 ? Long.MAX_VALUE : folder.getUsableSpace();
  }

  private static OptionalLong field(List<String> lines, String label) {
    return lines.stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip().split("\\s", 2)[0])
        .filter(number -> number.matches("[0-9]{1,18}"))
        .mapToLong(Long::parseLong)
        .findFirst();
  }
}
