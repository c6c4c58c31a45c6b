package io.mpirma.internal.grid;

import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** Saves and loads a grid, within a collective. Every step fails on all ranks or on none. */
public final class Checkpoint {
  private static final String SHARED =
      "; all ranks must pass one path, in a folder that they share";

  private final Group group;
  private final RmaElement<?> element;
  private final NpyType type;
  private final long[] shape;
  private final Patches patches;

  private interface FileAction {
    void run() throws IOException;
  }

  Checkpoint(Group group, RmaElement<?> element, long[] shape, Patches patches) {
    this.group = group;
    this.element = element;
    this.type = NpyType.of(element);
    this.shape = shape;
    this.patches = patches;
  }

  public static String reason(Exception e) {
    return switch (e) {
      case NoSuchFileException missing -> "there is no " + missing.getFile();
      case AccessDeniedException denied -> "there is no permission for " + denied.getFile();
      default -> Objects.requireNonNullElse(e.getMessage(), e.toString());
    };
  }

  private void together(String call, Path path, FileAction step) {
    var _ =
        group
            .consensus()
            .together(
                () -> {
                  try {
                    Objects.requireNonNull(path, "the path is null");
                    step.run();
                    return true;
                  } catch (IOException | RuntimeException e) {
                    throw new RmaException(
                        "rank %s cannot %s %s: %s".formatted(group.rank(), call, path, reason(e)),
                        e);
                  }
                },
                _ -> {},
                Checkpoint::failure);
  }

  private static RuntimeException failure(String message) {
    return new UncheckedIOException(message, new IOException(message));
  }

  public void save(Path path) {
    boolean first = group.rank() == 0;
    long mark = group.agreement().max(ThreadLocalRandom.current().nextLong())[0];
    List<PartFile> part = new ArrayList<>(1);
    try {
      together(
          "save",
          path,
          () -> {
            if (first) {
              part.add(new PartFile(path, mark));
              part.getFirst().create(toSave().fileBytes());
            }
          });
      together(
          "save",
          path,
          () -> {
            if (!first) {
              part.add(new PartFile(path, mark)); // After rank 0, so as to see all that it saw.
            }
            write(part.getFirst().path);
          });
      together(
          "save",
          path,
          () -> {
            if (first) {
              part.getFirst().replaceTarget();
            }
          });
    } catch (RuntimeException | Error e) {
      if (first) {
        part.forEach(PartFile::discard);
      }
      throw e;
    }
    SharedPaths.refresh(part.getFirst().folder); // For the program's own look at the new file.
  }

  private Stretches toSave() {
    return new Stretches(group, patches, shape, NpyHeader.of(type, shape), type);
  }

  private void write(Path part) throws IOException {
    try (var file = new UninterruptibleFile(part, StandardOpenOption.WRITE)) {
      toSave().write(file);
      file.force();
    } catch (NoSuchFileException e) {
      throw new IOException("it does not see the file that rank 0 has begun" + SHARED, e);
    }
  }

  public void load(Path path) {
    List<FileTime> saved = new ArrayList<>(1);
    together("load", path, reading(path, (_, _) -> saved.add(Files.getLastModifiedTime(path))));
    group
        .consensus()
        .requireSame(
            "the file of " + saved.getFirst(),
            null,
            why ->
                failure(
                    "cannot load "
                        + path
                        + ": a rank sees another file than rank 0 ("
                        + why
                        + ")"
                        + SHARED));
    together(
        "load",
        path,
        reading(
            path,
            (file, stretches) -> {
              if (!Files.getLastModifiedTime(path).equals(saved.getFirst())) {
                throw new IOException("another file has just taken its place");
              }
              stretches.read(file, type, ElementType.of(element));
            }));
  }

  private interface Reader {
    void read(UninterruptibleFile file, Stretches stretches) throws IOException;
  }

  /** Opens the file, and checks that it fits the grid. */
  private FileAction reading(Path path, Reader reader) {
    return () -> {
      try (UninterruptibleFile file = SharedPaths.open(path)) {
        reader.read(file, toLoad(file));
      } catch (NoSuchFileException e) {
        throw new IOException("there is no such file" + (group.rank() == 0 ? "" : SHARED), e);
      }
    };
  }

  private Stretches toLoad(UninterruptibleFile file) throws IOException {
    NpyHeader header = NpyHeader.read(file);
    NpyType stored =
        NpyType.named(header.type())
            .filter(type::holds)
            .orElseThrow(
                () ->
                    new IOException(
                        "its type is %s, and the grid's %s (%s) cannot hold every value of that"
                            .formatted(header.type(), element, type)));
    if (!Arrays.equals(header.gridShape(), shape)) {
      throw new IOException(
          "its shape is %s%s, but the grid's %s"
              .formatted(
                  Arrays.toString(header.gridShape()),
                  header.isComplex() ? ", with a last axis for the parts of a complex number" : "",
                  Arrays.toString(shape)));
    }
    Stretches stretches = new Stretches(group, patches, shape, header, stored);
    if (file.size() < stretches.fileBytes()) {
      throw new IOException(
          "it is cut short: it has " + file.size() + " of " + stretches.fileBytes() + " bytes");
    }
    return stretches;
  }
}
