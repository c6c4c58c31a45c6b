package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.FileInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What runs out gives an exception, and what it leaves behind is cleared. */
class ExhaustionTest {
  @Test
  @Tag(Setup.EACH_BUILD)
  void withoutContextIdsEveryRankIsRefusedUntilSomethingIsClosed() {
    assumeTrue(Setup.NAME.matches("mpich|abi"), "only MPICH runs out within a test's time");
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Communicator world = mpi.world();
                List<Communicator> copies = new ArrayList<>();
                List<Callable<?>> makers =
                    List.of(
                        () -> copies.add(world.duplicate()),
                        () -> Window.allocate(world, RmaElement.INT64, 1),
                        () -> world.split(world.rank(), 0),
                        () -> Communicator.fromHandle(world.handle()));
                for (Callable<?> maker : makers) {
                  assertThatThrownBy(
                          () -> {
                            for (int i = 0; i < 2048; i++) {
                              maker.call();
                            }
                          })
                      .isInstanceOf(AllocationException.class)
                      .hasMessageContaining("2,048 context ids");
                }
                ProgressEngine.start(world).close(); // It needs none.
                copies.removeLast().close();
                Window.allocate(world, RmaElement.INT64, 1).close();
                world.duplicate().close();
                try (Window.OfLong _ =
                    Window.allocate(world, RmaElement.INT64, 1)) { // One of the two free ids.
                  assertOneOfTwoThreadsGetsTheLastId(copies.subList(0, 2));
                }
              }
            })
        .assertSuccess();
  }

  private static void assertOneOfTwoThreadsGetsTheLastId(List<Communicator> two) throws Exception {
    for (int round = 0; round < 20; round++) {
      Queue<Window.OfLong> made = new ConcurrentLinkedQueue<>();
      Threads.run(
          2,
          thread -> {
            Throwable refusal =
                catchThrowable(
                    () -> made.add(Window.allocate(two.get(thread), RmaElement.INT64, 1)));
            assertThat(refusal == null || refusal instanceof AllocationException)
                .as("%s", refusal)
                .isTrue();
          });
      assertThat(made).hasSize(1);
      made.remove().close();
    }
  }

  @Test
  @SuppressWarnings({"JdkObsolete", "ModifiedButNotUsed"}) // The ballast only fills the heap.
  void theProgressThreadOutlivesAHeapThatStaysFull() {
    Run.Result result =
        Job.of(1)
            .environment("JDK_JAVA_OPTIONS", "-Xmx32m")
            .within(30)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    ProgressEngine engine = ProgressEngine.start(mpi.world());
                    List<Object> ballast =
                        new LinkedList<>(); // An array could not take the last few bytes.
                    CompletableFuture<String> thread =
                        engine.receive(0, 1).handle((_, _) -> Thread.currentThread().getName());
                    Runnable fill =
                        () -> {
                          for (int size = 1 << 16; size > 0; ) {
                            try {
                              ballast.add(new byte[size]);
                            } catch (OutOfMemoryError _) {
                              size /= 16;
                            }
                          }
                        };
                    Thread.sleep(1); // Links the call while there is heap for that.
                    var _ = engine.receive(0, 0).thenRun(fill);
                    var _ = engine.send(0, 0, new byte[0]);
                    Thread.sleep(1_500);
                    ballast.clear();
                    // The receive ends whether or not the error has made the rank fail.
                    var _ = catchThrowable(() -> engine.send(0, 1, new byte[0]));
                    IO.println("ended on " + thread.join());
                    var _ = catchThrowable(engine::close);
                  }
                });
    assertThat(result.out()).as("%s", result).contains("ended on mpi-rma-progress");
  }

  @Test
  void aRankWithNoFreeFileDescriptorKeepsItsCommunicator() {
    Job.of(2)
        .option("-XX:-MaxFDLimit")
        .under("prlimit", "--nofile=512")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Communicator first = mpi.world().duplicate()) {
                // A class in a folder, unlike one in a jar, needs a descriptor to be loaded.
                for (String name : coreClasses()) {
                  Class.forName(name, false, Mpi.class.getClassLoader());
                }
                collectives(first);
                List<FileInputStream> files = new ArrayList<>();
                if (first.rank() == 1) {
                  assertThatThrownBy(
                          () -> {
                            while (true) {
                              files.add(new FileInputStream("/dev/null"));
                            }
                          })
                      .hasMessageContaining("Too many open files");
                }
                collectives(mpi.world());
                for (FileInputStream file : files) {
                  file.close();
                }
              }
            })
        .assertSuccess();
  }

  private static List<String> coreClasses() throws Exception {
    Path root = Path.of(Mpi.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (Stream<Path> files = Files.walk(root)) {
      return files
          .map(file -> root.relativize(file).toString().replace('/', '.'))
          .filter(name -> name.startsWith("io.mpirma.internal.") && name.endsWith(".class"))
          .map(name -> name.substring(0, name.lastIndexOf('.')))
          .toList();
    }
  }

  /** Enough of them for the ranks to want shared memory. */
  private static void collectives(Communicator comm) {
    for (long round = 0; round < 100; round++) {
      long[] values = new long[round % 50 == 0 ? 100_000 : 1];
      Arrays.fill(values, round);
      comm.allReduce(RmaElement.INT64, values, Reduction.SUM);
      assertThat(values[values.length - 1]).isEqualTo(2 * round);
    }
  }

  @Test
  void aWindowOnUcxNeedsNoRoomInDevShm() {
    QuirkTest.withSmallDevShm()
        .on("tcp")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfByte window = Window.allocate(mpi.world(), RmaElement.INT8, 100 << 20)) {
                assertThat(window.toString()).contains("osc ucx");
              }
            })
        .assertSuccess();
  }

  @ParameterizedTest
  @ValueSource(ints = {90, 120})
  void theFolderOfAKilledAllocationDoesNotStay(int rdmaPriority, @TempDir Path shared) {
    Job.Program allocate =
        () -> {
          try (Mpi mpi = Mpi.init()) {
            Window.allocate(mpi.world(), RmaElement.INT8, 1).close();
          }
        };
    for (String mode : rdmaPriority < 100 ? List.of("killed") : List.of("killed", "none")) {
      Run.Result result =
          CCompiler.fakeMpi(2, mode)
              .environment("OMPI_MCA_osc_rdma_priority", "" + rdmaPriority)
              .environment("OMPI_MCA_osc_rdma_backing_directory", shared.toString())
              .run(allocate);
      assertThat(result.exit() == 0).as("%s", result).isEqualTo(mode.equals("none"));
    }
    assertThat(shared).isEmptyDirectory();
  }
}
