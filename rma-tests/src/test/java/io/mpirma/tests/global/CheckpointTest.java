package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** In every file here, each cell holds its own number. */
class CheckpointTest {
  private static final String PYTHON = "/usr/bin/python3";

  /** Of 3 x 4 x 5 ints, as {@code save} wrote it in 0.3.0. Never write it again. */
  private static final String KEPT =
      Setup.ROOT.resolve("rma-tests/src/test/resources/grid-0.3.0.npy").toString();

  private static String newFolder() throws IOException {
    return Files.createTempDirectory(Scratch.FOLDER, "grid").toString();
  }

  private static void numPy(String folder, String script) {
    assumeTrue(Files.exists(Path.of(PYTHON)), "needs python3-numpy, which scripts/test installs");
    Run.Result result =
        Run.of(PYTHON, "-c", "import os, numpy as np\nos.chdir(os.sys.argv[1])\n" + script, folder);
    assumeTrue(
        !result.err().contains("No module named 'numpy'"),
        "needs python3-numpy, which scripts/test installs");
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
          try (GlobalGrid<long[]> grid = GlobalGrid.builder(RmaElement.INT64, 3).build(world)) {
            assertFails(() -> grid.load(Path.of(folder, "complex")), "its type is c8");
            assertFails(() -> grid.load(Path.of(folder, "records.npy")), "no plain 'descr'");
            assertFails(() -> grid.load(Path.of(folder, "zipped.npz")), "must be unzipped");
          }
        });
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

  /** The job gives up root's right to write any file, so that the old one's permissions count. */
  @Test
  @Tag(Setup.LONG)
  void aFullDiskIsNamedAndTheOldFileStays() throws IOException {
    assumeTrue(Setup.isAll(), "needs root, to mount a small disk");
    String folder = newFolder();
    String mount =
        "mount -t tmpfs -o size=64k tmpfs \"$0\" && exec setpriv --bounding-set -dac_override"
            + " \"$@\"";
    Job.of(2)
        .under("unshare", "-m", "sh", "-c", mount, folder)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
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
