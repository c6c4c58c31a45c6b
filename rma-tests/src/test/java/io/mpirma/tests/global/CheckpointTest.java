package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** In most files here, each cell holds its own number. */
@Tag(Setup.LONG)
class CheckpointTest {
  private static final String PYTHON = "/usr/bin/python3";

  /** Of 3 x 4 x 5 ints, as {@code save} wrote it in 0.3.0. Never write it again. */
  private static final String KEPT =
      Setup.ROOT.resolve("rma-tests/src/test/resources/grid-0.3.0.npy").toString();

  private static String newFolder() throws IOException {
    return Files.createTempDirectory(Scratch.FOLDER, "grid").toString();
  }

  private static void numPy(String folder, String script) {
    assumeTrue(
        Files.exists(Path.of(PYTHON)), "needs python3-numpy, which scripts/test --ci installs");
    Run.Result result =
        Run.of(PYTHON, "-c", "import os, numpy as np\nos.chdir(os.sys.argv[1])\n" + script, folder);
    assumeTrue(
        !result.err().contains("No module named 'numpy'"),
        "needs python3-numpy, which scripts/test --ci installs");
    result.assertSuccess();
  }

  private static <T> GlobalGrid<T> numbered(
      Communicator world, RmaElement<T> element, long... shape) {
    GlobalGrid<T> grid = GlobalGrid.builder(element, shape).ghosts(1).build(world);
    if (world.rank() == 0) {
      int count = (int) GridModel.all(grid).count();
      grid.put(GridModel.all(grid), Elements.array(element, Elements.numbers(element, 0, count)));
    }
    return grid;
  }

  private static <T> void save(
      Communicator world, Path file, RmaElement<T> element, long... shape) {
    try (GlobalGrid<T> grid = numbered(world, element, shape)) {
      grid.save(file);
    }
  }

  private static <T> void assertLoads(
      Communicator world, Path file, RmaElement<T> element, long... shape) {
    assertThat(GlobalGrid.shapeOf(file)).isEqualTo(shape);
    try (GlobalGrid<T> grid = GlobalGrid.builder(element, shape).ghosts(2).build(world)) {
      grid.load(file);
      int count = (int) GridModel.all(grid).count();
      T cells = element.newArray(count);
      grid.get(GridModel.all(grid), cells);
      assertThat(Arrays.mismatch(Elements.bits(cells), Elements.numbers(element, 0, count)))
          .as("first wrong cell of %s", file)
          .isEqualTo(-1);
    }
  }

  private static void assertFails(ThrowingCallable call, String... causes) {
    assertThatThrownBy(call)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll(causes);
  }

  private static List<String> names(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.map(file -> file.getFileName().toString()).toList();
    }
  }

  @Test
  void numPyOpensWhatSaveWrites() throws IOException {
    String folder = newFolder();
    Ranks.run(
        4,
        world -> {
          for (RmaElement<?> element : Elements.ALL) {
            save(world, Path.of(folder, element.name() + ".npy"), element, 5, 1, 7);
          }
          save(world, Path.of(folder, "line.npy"), RmaElement.INT32, 3);
          save(world, Path.of(folder, "empty.npy"), RmaElement.INT32, 3, 0);
          save(world, Path.of(folder, "large.npy"), RmaElement.FLOAT64, 751, 749);
        });
    numPy(
        folder,
        """
        def check(name, kind, *shape):
            a = np.load(name + '.npy')
            assert a.dtype == kind and a.shape == shape, (name, a.dtype, a.shape)
            assert (a.ravel() == np.arange(a.size)).all(), name
        for kind in 'int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64'.split():
            check(kind.upper(), kind, 5, 1, 7)
        check('ISIZE', 'int64', 5, 1, 7)
        check('USIZE', 'uint64', 5, 1, 7)
        check('line', 'int32', 3)
        check('empty', 'int32', 3, 0)
        check('large', 'float64', 751, 749)
        """);
    Ranks.run(
        3, world -> assertLoads(world, Path.of(folder, "large.npy"), RmaElement.FLOAT64, 751, 749));
  }

  @Test
  void loadReadsWhatNumPyWrites() throws IOException {
    String folder = newFolder();
    numPy(
        folder,
        """
        def write(name, version, kind, order, *shape):
            a = np.arange(np.prod(shape)).reshape(shape).astype(kind, order=order)
            with open(name, 'wb') as file:
                np.lib.format.write_array(file, a, (version, 0))
        write('a', 1, '<f8', 'C', 5, 6, 7)
        write('b', 2, '>f4', 'C', 5, 6, 7)
        write('c', 3, '<u2', 'F', 5, 6, 7)
        write('d', 1, '>i2', 'F', 2, 1, 9)
        write('e', 2, 'i1', 'C', 3)
        write('f', 3, '>i8', 'F', 751, 749)
        write('g', 1, '<f8', 'F', 0, 4)
        write('complex', 1, 'c8', 'C', 3)
        write('wider', 1, '>i4', 'F', 71, 73, 79)
        def pairs(name, kind, order, *shape):
            parts = np.arange(2 * np.prod(shape, dtype=int)).reshape(*shape, 2)
            np.save(name, np.array(parts[..., 0] + 1j * parts[..., 1], kind, order=order))
        pairs('c8', '<c8', 'C', 5, 6)
        pairs('c16', '>c16', 'F', 301, 3, 101)
        pairs('scalar', '>c8', 'C')
        with open('odd', 'wb') as file:  # Its cells lie across the stretches.
            text = b"{'descr': '<i8', 'fortran_order': False, 'shape': (300000,)}\\n"
            file.write(b'\\x93NUMPY\\1\\0' + bytes([len(text), 0]) + text + np.arange(300000).tobytes())
        np.save('records', np.zeros(3, [('x', 'i8')]))
        np.savez('zipped', np.zeros(3))
        """);
    Ranks.run(
        4,
        world -> {
          assertLoads(world, Path.of(folder, "a"), RmaElement.FLOAT64, 5, 6, 7);
          assertLoads(world, Path.of(folder, "b"), RmaElement.FLOAT32, 5, 6, 7);
          assertLoads(world, Path.of(folder, "c"), RmaElement.UINT16, 5, 6, 7);
          assertLoads(world, Path.of(folder, "d"), RmaElement.INT16, 2, 1, 9);
          assertLoads(world, Path.of(folder, "e"), RmaElement.INT8, 3);
          assertLoads(world, Path.of(folder, "f"), RmaElement.INT64, 751, 749);
          assertLoads(world, Path.of(folder, "g"), RmaElement.FLOAT64, 0, 4);
          assertLoads(world, Path.of(folder, "wider"), RmaElement.FLOAT64, 71, 73, 79);
          assertLoads(world, Path.of(folder, "c8.npy"), RmaElement.FLOAT32, 5, 6, 2);
          assertLoads(world, Path.of(folder, "c8.npy"), RmaElement.FLOAT64, 5, 6, 2);
          assertLoads(world, Path.of(folder, "c16.npy"), RmaElement.FLOAT64, 301, 3, 101, 2);
          assertLoads(world, Path.of(folder, "scalar.npy"), RmaElement.FLOAT32, 2);
          assertLoads(world, Path.of(folder, "odd"), RmaElement.INT64, 300_000);
          try (var grid = GlobalGrid.builder(RmaElement.FLOAT32, 5, 6).build(world)) {
            assertFails(() -> grid.load(Path.of(folder, "c8.npy")), "[5, 6, 2]", "complex");
            assertFails(() -> grid.load(Path.of(folder, "c16.npy")), "its type is c16");
          }
          try (GlobalGrid<long[]> grid = GlobalGrid.builder(RmaElement.INT64, 3).build(world)) {
            assertFails(() -> grid.load(Path.of(folder, "complex")), "its type is c8");
            assertFails(() -> grid.load(Path.of(folder, "records.npy")), "no plain 'descr'");
            assertFails(() -> grid.load(Path.of(folder, "zipped.npz")), "must be unzipped");
          }
        });
  }

  /** NumPy converts each type's extremes, and those that come back unchanged must load. */
  @Test
  void loadWidensWhatIsExactAndRefusesTheRest() throws IOException {
    String folder = newFolder();
    numPy(
        folder,
        """
        np.seterr(all='ignore')
        grids = 'int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64'.split()
        for kind in grids + ['float16', 'bool']:
            if kind == 'bool':
                a = np.array([0, 1, 2, 255, 0], 'u1').view(bool)
            elif kind[0] == 'f':
                f = np.finfo(kind)
                a = np.array([f.min, -0.0, f.tiny / 4, 1 + f.eps, np.inf], kind)
            else:
                a = np.array([np.iinfo(kind).min, 0, 1, 100, np.iinfo(kind).max], kind)
            for order in '<>':
                np.save(order + kind, a.astype(a.dtype.newbyteorder(order)))
                for grid in grids:
                    b = np.array(a.tolist(), kind).astype(grid)
                    if b.tolist() == a.tolist():
                        b.tofile(order + kind + '.npy.' + grid.upper())
        """);
    List<String> files = names(Path.of(folder)).stream().filter(n -> n.endsWith(".npy")).toList();
    assertThat(files).hasSize(24);
    Ranks.run(
        2,
        world -> {
          for (RmaElement<?> element : Elements.ALL) {
            try (GlobalGrid<?> grid = GlobalGrid.builder(element, 5).build(world)) {
              for (String name : files) {
                Path file = Path.of(folder, name);
                Path exact =
                    Path.of(
                        file + "." + element.name().replace("SIZE", "NT64").replace("UNT", "UINT"));
                if (Files.exists(exact)) {
                  grid.load(file);
                  byte[] cells = new byte[5 * element.byteSize()];
                  grid.get(GridModel.all(grid), MemorySegment.ofArray(cells));
                  assertThat(exact).hasBinaryContent(cells);
                } else {
                  assertFails(() -> grid.load(file), "its type is", element.name());
                }
              }
            }
          }
        });
  }

  @OnEachGlobalPath
  void stretchesMayBeginAndEndAnywhereInABlock(Access access) throws IOException {
    String file = Path.of(newFolder(), "grid.npy").toString();
    Ranks.run(
        3,
        world -> {
          access.select();
          for (long[] shape : new long[][] {{3, 7, 11, 1_301}, {2, 150_001}, {100_003, 1, 3}}) {
            save(world, Path.of(file), RmaElement.INT64, shape);
            byte[] bytes = Files.readAllBytes(Path.of(file));
            long[] cells = new long[(bytes.length - 128) / Long.BYTES];
            ByteBuffer.wrap(bytes)
                .position(128)
                .order(ByteOrder.LITTLE_ENDIAN)
                .asLongBuffer()
                .get(cells);
            assertThat(Arrays.mismatch(cells, Elements.numbers(RmaElement.INT64, 0, cells.length)))
                .isEqualTo(-1);
            assertLoads(world, Path.of(file), RmaElement.INT64, shape);
          }
        });
  }

  /** As NFS needs. The same job meets a file system that cannot sync a folder. */
  @Test
  void theFileIsSizedFirstAndNoPageHasTwoWriters() throws IOException {
    String folder = newFolder();
    String shim = Scratch.file("so").toString();
    Path log = Path.of(folder, "writes");
    Path source = Setup.ROOT.resolve("rma-tests/src/test/resources/file-writes.c");
    Run.of("cc", "-shared", "-fPIC", "-o", shim, source.toString()).assertSuccess();
    Run.Result result =
        Job.of(2)
            .under("env", "LD_PRELOAD=" + shim, "WRITES=" + log)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      var grid =
                          GlobalGrid.builder(RmaElement.INT32, 1000, 1000)
                              .cuts(1, 500)
                              .build(mpi.world())) {
                    grid.save(Path.of(folder, "grid.npy"));
                  }
                });
    long size = Files.size(Path.of(folder, "grid.npy"));
    long largestPage = 64 * 1024;
    Map<Long, Long> writers = new HashMap<>();
    long written = 0;
    for (String line : Files.readAllLines(log)) {
      long[] write = Stream.of(line.split(" ", -1)).mapToLong(Long::parseLong).toArray();
      for (long page = write[1] / largestPage; page * largestPage < write[1] + write[2]; page++) {
        assertThat(writers.computeIfAbsent(page, _ -> write[0]))
            .as("the writer of page %d", page)
            .isEqualTo(write[0]);
      }
      written += write[2];
    }
    assertThat(written).isEqualTo(size);
    assertThat(Set.copyOf(writers.values())).hasSize(2);
    assertThat(Files.readAllLines(log)).hasSizeLessThan(10).allMatch(it -> it.endsWith(" " + size));
    result.assertSuccess();
  }

  @Test
  void anInterruptIsIgnoredAndStaysSet() throws IOException {
    String file = Path.of(newFolder(), "grid.npy").toString();
    Ranks.run(
        2,
        world -> {
          Thread caller = Thread.currentThread();
          Runnable saveAndLoad =
              () -> {
                save(world, Path.of(file), RmaElement.INT32, 600, 500);
                assertLoads(world, Path.of(file), RmaElement.INT32, 600, 500);
              };
          caller.interrupt();
          saveAndLoad.run();
          assertThat(Thread.interrupted()).isTrue();

          AtomicBoolean done = new AtomicBoolean();
          CompletableFuture<?> pest =
              CompletableFuture.runAsync(
                  () -> {
                    while (!done.get()) {
                      caller.interrupt();
                      LockSupport.parkNanos(100_000);
                    }
                  });
          try {
            saveAndLoad.run();
          } finally {
            done.set(true);
            pest.join();
            var _ = Thread.interrupted();
          }
        });
  }

  /** Rank 1 first looks at its path while rank 0 writes. */
  @Test
  void anErrorFailsItsRankAndTheOldFileStaysThroughLaterSaves() throws IOException {
    String folder = newFolder();
    Path old = Files.copy(Path.of(KEPT), Path.of(folder, "grid.npy"));
    Job.Program program =
        () -> {
          Path file = Path.of(folder, "grid.npy");
          InvocationHandler failing =
              (_, method, _) -> {
                if (method.getName().equals("toString")) {
                  return "grid.npy";
                }
                throw new OutOfMemoryError("no room");
              };
          Path fatal = (Path) Proxy.newProxyInstance(null, new Class<?>[] {Path.class}, failing);
          try (Mpi mpi = Mpi.init();
              GlobalGrid<int[]> grid = numbered(mpi.world(), RmaElement.INT32, 9, 9)) {
            if (mpi.world().rank() == 1) {
              assertThatThrownBy(() -> grid.save(fatal)).isInstanceOf(OutOfMemoryError.class);
            } else {
              assertThatThrownBy(() -> grid.save(file))
                  .isInstanceOf(RankFailedException.class)
                  .hasMessageContaining("rank 1");
            }
            assertThatThrownBy(() -> grid.save(file)).isInstanceOf(RankFailedException.class);
            IO.println("refused " + mpi.world().rank());
          }
        };
    Run.Result result = Job.of(2).run(program);
    assertThat(result.out()).as("%s", result).contains("refused 0", "refused 1");
    assertThat(old).hasSameBinaryContentAs(Path.of(KEPT));
    assertThat(names(old.getParent())).containsExactly("grid.npy");
  }

  @Test
  void saveFollowsLinksToAFileThatIsNotThereYet() throws IOException {
    String folder = newFolder();
    Files.createDirectories(Path.of(folder, "disk", "runs"));
    Map<String, String> links =
        Map.of(
            "latest", "runs/next",
            "runs", folder + "/disk/runs",
            "disk/runs/next", "../grid.npy",
            "loop", "pool",
            "pool", "loop",
            "astray", "none/grid.npy");
    for (var link : links.entrySet()) {
      Files.createSymbolicLink(Path.of(folder, link.getKey()), Path.of(link.getValue()));
    }
    Ranks.run(
        2,
        world -> {
          try (GlobalGrid<int[]> grid = numbered(world, RmaElement.INT32, 3, 4, 5)) {
            grid.save(Path.of(folder, "latest"));
            assertFails(() -> grid.save(Path.of(folder, "loop")), "form a loop");
            assertFails(() -> grid.load(Path.of(folder, "loop")), "form a loop");
            assertFails(() -> grid.save(Path.of(folder, "astray")), "there is no folder", "none");
          }
          assertLoads(world, Path.of(folder, "latest"), RmaElement.INT32, 3, 4, 5);
        });
    assertThat(Path.of(folder, "disk", "grid.npy")).hasSameBinaryContentAs(Path.of(KEPT));
    assertThat(links.keySet()).allMatch(link -> Files.isSymbolicLink(Path.of(folder, link)));
  }

  private static Path strangersFile() throws IOException {
    Path file = Files.writeString(Path.of(newFolder(), "old"), "old");
    assumeTrue(Files.getAttribute(file, "unix:uid").equals(0), "needs root, to give a file away");
    Files.setAttribute(file, "unix:uid", 4321);
    Files.setAttribute(file, "unix:gid", 1234);
    return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-rw-r--"));
  }

  private static void assertBelongs(String file, int user, int group, String mode)
      throws IOException {
    assertThat(Files.readAttributes(Path.of(file), "unix:uid,gid,permissions"))
        .isEqualTo(
            Map.of(
                "uid", user, "gid", group, "permissions", PosixFilePermissions.fromString(mode)));
  }

  @Test
  void saveKeepsTheOldFilesOwnerAndGroup() throws IOException {
    String file = strangersFile().toString();
    Ranks.run(2, world -> save(world, Path.of(file), RmaElement.INT32, 3));
    assertBelongs(file, 4321, 1234, "rw-rw-r--");
  }

  @Test
  void aFileOfAnEarlierReleaseLoadsOnAnyNumberOfRanks() {
    String file = KEPT;
    for (int ranks = 1; ranks <= 3; ranks++) {
      Ranks.run(ranks, world -> assertLoads(world, Path.of(file), RmaElement.INT32, 3, 4, 5));
    }
  }

  @Test
  void aWrongFileIsRefusedOnEveryRankAndChangesNothing() throws IOException {
    String folder = newFolder();
    byte[] whole = Files.readAllBytes(Path.of(KEPT));
    int[] lengths = {0, 3, 8, 40, whole.length - 1};
    for (int length : lengths) {
      Files.write(Path.of(folder, "short" + length), Arrays.copyOf(whole, length));
    }
    whole[6] = 4;
    Files.write(Path.of(folder, "version"), whole);
    Ranks.run(
        2,
        world -> {
          save(world, Path.of(folder, "type"), RmaElement.UINT32, 3, 4, 5);
          save(world, Path.of(folder, "shape"), RmaElement.INT32, 5, 4, 3);
          try (GlobalGrid<int[]> grid =
              GlobalGrid.builder(RmaElement.INT32, 3, 4, 5).build(world)) {
            assertFails(() -> grid.load(Path.of(folder, "type")), "u4", "INT32");
            assertFails(() -> grid.load(Path.of(folder, "shape")), "[5, 4, 3]", "[3, 4, 5]");
            for (int length : lengths) {
              assertFails(() -> grid.load(Path.of(folder, "short" + length)), "cut short");
            }
            assertFails(() -> grid.load(Path.of(folder, "version")), "version 1 to 3");
            assertFails(() -> grid.load(Path.of(folder, "none")), "no such file");
            assertFails(() -> grid.save(Path.of(folder, "none", "file")), "there is no folder");
            assertFails(() -> grid.save(Path.of(folder)), "not a plain file");
            assertFails(() -> GlobalGrid.shapeOf(Path.of(folder, "none")), "there is no");
            assertThat(grid.local().toArray(JAVA_INT)).containsOnly(0);
          }
        });
  }

  @Test
  void aFolderThatIsNotSharedIsNamedAndTheOldFileStays() throws IOException {
    List<String> folders = List.of(newFolder(), newFolder());
    Path old = Files.copy(Path.of(KEPT), Path.of(folders.getFirst(), "grid.npy"));
    Ranks.run(
        2,
        world -> {
          Path file = Path.of(folders.get(world.rank()), "grid.npy");
          try (GlobalGrid<int[]> grid =
              GlobalGrid.builder(RmaElement.INT32, 3, 4, 5).build(world)) {
            assertFails(() -> grid.save(file), "rank 1", "a folder that they share");
            assertFails(() -> grid.load(file), "rank 1", "a folder that they share");
            grid.save(Path.of(folders.getLast(), "grid.npy"));
            assertFails(() -> grid.load(file), "rank 1", "another file than rank 0");
          }
        });
    assertThat(old).hasSameBinaryContentAs(Path.of(KEPT));
    assertThat(names(old.getParent())).containsExactly("grid.npy");
  }

  @Test
  void saveReplacesTheFileBehindALinkAndKeepsItsPermissions() throws IOException {
    String folder = newFolder();
    Path old = Files.writeString(Path.of(folder, "old"), "old");
    Files.setPosixFilePermissions(old, PosixFilePermissions.fromString("r--r-----"));
    Files.createSymbolicLink(Path.of(folder, "link"), old);
    Ranks.run(2, world -> save(world, Path.of(folder, "link"), RmaElement.INT32, 3, 4, 5));
    assertThat(old).hasSameBinaryContentAs(Path.of(KEPT));
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(old)))
        .isEqualTo("r--r-----");
    assertThat(names(Path.of(folder))).containsExactlyInAnyOrder("old", "link");
  }

  /** The job gives up root's rights to write any file and to give one away, as a user has none. */
  @Test
  void aFullDiskIsNamedAndTheOldFileStays() throws IOException {
    assumeTrue(Setup.isAll(), "needs root, to mount a small disk");
    String folder = newFolder();
    String strangers = strangersFile().toString();
    String mount =
        "mount -t tmpfs -o size=64k tmpfs \"$0\" && exec setpriv --bounding-set"
            + " -dac_override,-chown \"$@\"";
    Job.of(2)
        .under("unshare", "-m", "sh", "-c", mount, folder)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                save(mpi.world(), Path.of(strangers), RmaElement.INT32, 2);
                assertBelongs(strangers, 0, 0, "rw-r--r--");
                Path file = Path.of(folder, "grid.npy");
                save(mpi.world(), file, RmaElement.INT32, 2);
                Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--------"));
                save(mpi.world(), file, RmaElement.INT32, 3, 4, 5);
                try (GlobalGrid<int[]> large = numbered(mpi.world(), RmaElement.INT32, 200, 100)) {
                  assertFails(() -> large.save(file), "No space left on device");
                }
                assertLoads(mpi.world(), file, RmaElement.INT32, 3, 4, 5);
                assertThat(names(Path.of(folder))).containsExactly("grid.npy");
              }
            })
        .assertSuccess();
  }
}
