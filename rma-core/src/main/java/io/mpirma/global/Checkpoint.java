package io.mpirma.global;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.window.ElementKind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Saves and loads a grid, within a collective. Each rank moves its own block, and every step fails
 * on all ranks or on none.
 */
final class Checkpoint {
  private static final int BUFFER_BYTES = 1 << 20;
  private static final String SHARED =
      "; all ranks must pass one path, in a folder that they share";

  private final Group group;
  private final RmaElement<?> element;
  private final ElementKind kind;
  private final long[] shape;
  private final GridBlock own;

  private interface Step {
    void run() throws IOException;
  }

  Checkpoint(Group group, RmaElement<?> element, long[] shape, GridBlock own) {
    this.group = group;
    this.element = element;
    this.kind = ElementKind.of(element.name());
    this.shape = shape;
    this.own = own;
  }

  static String reason(Exception e) {
    return switch (e) {
      case NoSuchFileException missing -> "there is no " + missing.getFile();
      case AccessDeniedException denied -> "there is no permission for " + denied.getFile();
      default -> Objects.requireNonNullElse(e.getMessage(), e.toString());
    };
  }

  private void together(String call, Path path, Step step) {
    group.together(
        () -> {
          try {
            Objects.requireNonNull(path, "the path is null");
            step.run();
          } catch (IOException | RuntimeException e) {
            throw new RmaException(
                "rank %d cannot %s %s: %s".formatted(group.rank(), call, path, reason(e)), e);
          }
        },
        message -> new UncheckedIOException(message, new IOException(message)));
  }

  /** A link is followed, so that the file that it names is the one replaced. */
  private static Path target(Path path) throws IOException {
    if (!Files.exists(path)) {
      return path.toAbsolutePath();
    } else if (!Files.isRegularFile(path)) {
      throw new IOException("it is not a plain file");
    }
    return path.toRealPath();
  }

  void save(Path path) {
    boolean first = group.rank() == 0;
    long mark = group.agreement().max(ThreadLocalRandom.current().nextLong())[0];
    byte[] header = NpyHeader.encode(element, shape);
    int cellsAt = header.length;
    List<Path> fresh = new ArrayList<>();
    try {
      together(
          "save",
          path,
          () -> {
            Path target = target(path);
            fresh.add(
                target.resolveSibling(
                    ".%08x-%x.part"
                        .formatted(String.valueOf(target.getFileName()).hashCode(), mark)));
            if (first) {
              create(fresh.getFirst(), target, header);
            }
          });
      together(
          "save",
          path,
          () -> {
            try (FileChannel file = FileChannel.open(fresh.getFirst(), StandardOpenOption.WRITE)) {
              move(true, file, cellsAt, false, ByteOrder.LITTLE_ENDIAN);
              file.force(true);
            } catch (NoSuchFileException e) {
              throw new IOException("it does not see the file that rank 0 has begun" + SHARED, e);
            }
          });
      together(
          "save",
          path,
          () -> {
            if (first) {
              replace(fresh.getFirst(), target(path));
            }
          });
    } finally {
      if (first) {
        fresh.forEach(part -> part.toFile().delete());
      }
    }
  }

  private static void create(Path part, Path target, byte[] header) throws IOException {
    Path folder = Invariant.present(target.getParent());
    if (!Files.isDirectory(folder)) {
      throw new NoSuchFileException("folder " + folder);
    }
    Files.write(part, header, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
    // No more readable than the old file; but the ranks must write it even if that is read-only.
    copyPermissions(target, part, PosixFilePermission.OWNER_WRITE);
  }

  private static void copyPermissions(Path from, Path to, PosixFilePermission... extra)
      throws IOException {
    if (Files.exists(from)) {
      Set<PosixFilePermission> permissions = new HashSet<>(Files.getPosixFilePermissions(from));
      permissions.addAll(List.of(extra));
      Files.setPosixFilePermissions(to, permissions);
    }
  }

  private static void replace(Path part, Path target) throws IOException {
    copyPermissions(target, part);
    Files.move(part, target, StandardCopyOption.ATOMIC_MOVE);
    try (FileChannel folder = FileChannel.open(Invariant.present(target.getParent()))) {
      folder.force(true);
    }
  }

  void load(Path path) {
    long[] stamp = new long[1];
    together(
        "load",
        path,
        () -> {
          try (FileChannel file = FileChannel.open(path)) {
            var _ = check(file);
            stamp[0] = Files.getLastModifiedTime(path).to(TimeUnit.NANOSECONDS);
          } catch (NoSuchFileException e) {
            throw new IOException("there is no such file" + (group.rank() == 0 ? "" : SHARED), e);
          }
        });
    long first = group.agreement().sum(group.rank() == 0 ? stamp[0] : 0)[0];
    together(
        "load",
        path,
        () -> {
          if (stamp[0] != first) {
            throw new IOException("it sees another file than rank 0" + SHARED);
          }
        });
    together(
        "load",
        path,
        () -> {
          try (FileChannel file = FileChannel.open(path)) {
            NpyHeader header = check(file);
            move(false, file, header.bytes(), header.fortran(), header.order());
          }
        });
  }

  private NpyHeader check(FileChannel file) throws IOException {
    NpyHeader header = NpyHeader.read(file);
    long bytes = header.bytes() + LongStream.of(shape).reduce(kind.bytes(), (a, b) -> a * b);
    if (!header.type().equals(NpyHeader.typeOf(element))) {
      throw new IOException(
          "its type is %s, but the grid's %s is %s"
              .formatted(header.type(), element, NpyHeader.typeOf(element)));
    } else if (!header.shape().equals(LongStream.of(shape).boxed().toList())) {
      throw new IOException(
          "its shape is " + header.shape() + ", but the grid's " + Arrays.toString(shape));
    } else if (file.size() < bytes) {
      throw new IOException("it is cut short: it has " + file.size() + " of " + bytes + " bytes");
    }
    return header;
  }

  /** With the file's slowest axis first. */
  private static long[] inFileOrder(long[] byAxis, boolean fortran) {
    return IntStream.range(0, byAxis.length)
        .mapToLong(axis -> byAxis[fortran ? byAxis.length - 1 - axis : axis])
        .toArray();
  }

  private void move(boolean save, FileChannel file, long cellsAt, boolean fortran, ByteOrder order)
      throws IOException {
    int size = kind.bytes();
    long[] extents = inFileOrder(own.box.extents(), fortran);
    long[] inMemory = inFileOrder(own.strides, fortran);
    long[] inFile = StridedCopy.packed(inFileOrder(shape, fortran), size);
    long[] packed = StridedCopy.packed(extents, size);
    StridedCopy copy =
        new StridedCopy(kind, extents, save ? inMemory : packed, save ? packed : inMemory);
    long cells = own.address + own.offsetOf(own.box);
    long start =
        cellsAt
            + own.box.offsetIn(
                Box.of(new long[shape.length], shape), 0, inFileOrder(inFile, fortran));
    // The bytes that lie together in the file too.
    int split =
        IntStream.range(0, shape.length)
            .filter(axis -> packed[axis] == inFile[axis])
            .findFirst()
            .orElseThrow();
    long run = packed[split] * extents[split];

    try (Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocate(Math.min(BUFFER_BYTES, copy.cells * size));
      for (long done = 0, total = copy.cells * size; done < total; done += BUFFER_BYTES) {
        long bytes = Math.min(BUFFER_BYTES, total - done);
        if (save) {
          copy.run(false, ALL, cells, buffer, -done, done / size, bytes / size);
        }
        for (long at = done, piece; at < done + bytes; at += piece) {
          piece = Math.min(run - at % run, done + bytes - at);
          long position = start;
          for (int axis = 0; axis < extents.length; axis++) {
            position += at / packed[axis] % extents[axis] * inFile[axis];
          }
          transfer(save, file, position, buffer.asSlice(at - done, piece).asByteBuffer());
        }
        if (!save) {
          if (order != ByteOrder.nativeOrder()) {
            MemorySegment.copy(
                buffer, kind.layout().withOrder(order), 0, buffer, kind.layout(), 0, bytes / size);
          }
          copy.run(false, buffer, -done, ALL, cells, done / size, bytes / size);
        }
      }
    }
  }

  private static void transfer(boolean save, FileChannel file, long position, ByteBuffer bytes)
      throws IOException {
    if (!save) {
      NpyHeader.fill(file, position, bytes);
    }
    while (bytes.hasRemaining()) {
      file.write(bytes, position + bytes.position());
    }
  }
}
