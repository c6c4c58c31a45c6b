package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where a job runs, for the head of a report. */
public final class Hosts {
  private Hosts() {}

  /** Collective. The number of groups of ranks that MPI lets share memory. */
  public static int count(Communicator world) {
    try (Communicator host = world.splitByHost()) {
      return (int) world.allReduce(host.rank() == 0 ? 1 : 0, Reduction.SUM);
    }
  }

  /** Collective. This rank's processor, MPI and Java, and the size of the job. */
  static String describe(Mpi mpi) {
    int hosts = count(mpi.world());
    return "%s, %s cores, %s, Java %s, %s ranks on %s"
        .formatted(
            processor(),
            Runtime.getRuntime().availableProcessors(),
            shortVersion(mpi),
            System.getProperty("java.version"),
            mpi.world().size(),
            hosts == 1 ? "1 host" : hosts + " hosts");
  }

  /** Its model where Linux names one, or else its architecture. */
  private static String processor() {
    String architecture = System.getProperty("os.arch");
    try {
      return Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
          .filter(line -> line.startsWith("model name"))
          .map(line -> line.substring(line.indexOf(':') + 1).strip())
          .findFirst()
          .orElse(architecture);
    } catch (IOException _) {
      return architecture;
    }
  }

  /** The library's name and number, without its build details. */
  public static String shortVersion(Mpi mpi) {
    return mpi.libraryVersion().split("[,\n]", 2)[0].replaceAll("\\s+", " ");
  }
}
