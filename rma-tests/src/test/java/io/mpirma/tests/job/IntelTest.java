package io.mpirma.tests.job;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Mpi;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.ffi.Requests;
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

  /** See {@code MatchedProbes}. Every eighth of the engine's messages is synchronous. */
  @Test
  void messagesArriveAfterAReceiveOfOneThatWasStillComing() {
    Setup.conda("impi");
    Job.of(2)
        .on("impi")
        .property("io.mpirma.direct", false)
        .environment("I_MPI_ENABLE_RNDV_SSEND", "1")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                byte[] data = new byte[64 * 1024];
                for (int round = 0; round < 200; round++) {
                  passByPlainMpi(mpi.world().rank());
                  for (int i = 0; i < 16; i++) {
                    data[0] = (byte) (round + i);
                    if (mpi.world().rank() == 0) {
                      engine.send(1, 0, data).join();
                    } else {
                      assertThat(engine.receive(0, 0).join().data()).isEqualTo(data);
                    }
                  }
                  mpi.world().barrier();
                }
              }
            })
        .assertSuccess();
  }

  /** Rank 1 starts to receive as soon as the first part of a long message has come. */
  private static void passByPlainMpi(int rank) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment data = arena.allocate(1 << 20);
      long request = arena.allocate(JAVA_LONG, 2).address();
      if (rank == 0) {
        Requests.send(data.address(), data.byteSize(), 1, 0, Handles.WORLD, false, request);
      } else {
        Probe probe = new Probe(Handles.WORLD, 0, false);
        while (!probe.next(0)) {
          Thread.onSpinWait();
        }
        assertThat(probe.receive(data.address(), request)).isTrue();
        probe.free();
      }
      while (!Requests.test(request, request + Long.BYTES)) {
        Thread.onSpinWait();
      }
    }
  }

  @Test
  void itsDraftOfTheStandardAbiIsRefused() {
    Job.unlaunched()
        .property("io.mpirma.library", Setup.conda("impi/lib/libmpi_abi.so.1"))
        .run(LibraryTest.expecting(1, ""))
        .assertFailure("MpiException", "Intel(R) MPI", "a draft", "the libmpi.so beside it");
  }
}
