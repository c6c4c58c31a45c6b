package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Mpi;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Where Intel MPI differs from MPICH. */
class IntelTest {
  private static long residentMebibytes() throws IOException {
    return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1]) / 256;
  }

  @Test
  void largeMessagesStayWithTheirSenderUntilTheyAreReceived() {
    Setup.conda("impi");
    Job.of(2)
        .on("impi")
        .run(
            () -> {
              int count = 200;
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                long before = residentMebibytes();
                mpi.world().barrier();
                if (mpi.world().rank() == 0) {
                  MemorySegment data = Arena.ofAuto().allocate(1 << 20);
                  for (int i = 0; i < count; i++) {
                    var _ = engine.send(1, 0, data);
                  }
                  var _ = engine.send(1, 1, new byte[1]);
                } else {
                  engine.receive(0, 1).join();
                  long grown = residentMebibytes() - before;
                  for (int i = 0; i < count; i++) {
                    engine.receive(0, 0).join();
                  }
                  assertThat(grown).isLessThan(64);
                }
              }
            })
        .assertSuccess();
  }

  @Test
  void itsDraftOfTheStandardAbiIsRefused() {
    Job.unlaunched()
        .property("io.mpirma.library", Setup.conda("impi/lib/libmpi_abi.so.1"))
        .run(LibraryTest.expecting(1, ""))
        .assertFailure("MpiException", "Intel(R) MPI", "a draft", "the libmpi.so beside it");
  }
}
