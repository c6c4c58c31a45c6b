package io.mpirma.internal.grid;

import static java.nio.file.attribute.PosixFilePermission.GROUP_EXECUTE;
import static java.nio.file.attribute.PosixFilePermission.GROUP_READ;
import static java.nio.file.attribute.PosixFilePermission.GROUP_WRITE;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_EXECUTE;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_READ;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_WRITE;

import io.mpirma.internal.base.Invariant;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A hidden file that is filled beside its target, and then takes the target's place. */
final class PartFile {
  private static final Map<PosixFilePermission, PosixFilePermission> OTHERS_FOR_GROUP =
      Map.of(GROUP_READ, OTHERS_READ, GROUP_WRITE, OTHERS_WRITE, GROUP_EXECUTE, OTHERS_EXECUTE);

  final Path folder;
  final Path path;

  private final Path target;

  /** The {@code mark} is new for each file, so that no host remembers anything of its name. */
  PartFile(Path named, long mark) throws IOException {
    this.target = SharedPaths.resolve(named);
    this.folder = Invariant.present(target.getParent());
    this.path =
        folder.resolve(
            ".%08x-%x.part".formatted(String.valueOf(target.getFileName()).hashCode(), mark));
  }

  /**
   * Sets the size without a write. An NFS client pads a page with zeros beyond the end that it
   * knows.
   */
  void create(long bytes) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new NoSuchFileException("folder " + folder);
    } else if (Files.exists(target)) {
      // The old file may be private.
      Files.createFile(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    } else {
      Files.createFile(path);
    }
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(bytes);
      file.getFD().sync();
    }
  }

  /** If this throws an {@link IOException}, the target is as it was. */
  void replaceTarget() throws IOException {
    if (Files.exists(target)) {
      inherit(Files.readAttributes(target, PosixFileAttributes.class));
    }
    Files.move(path, target, StandardCopyOption.ATOMIC_MOVE);
    try (var names = new UninterruptibleFile(folder, StandardOpenOption.READ)) {
      names.force();
    } catch (IOException | OutOfMemoryError _) {
      // Some file systems sync no folder, and there may be no thread for it. The save is done all
      // the same: the new file is in place, and a crash leaves the old or the new one whole.
    }
  }

  private void inherit(PosixFileAttributes old) throws IOException {
    Set<PosixFilePermission> permissions = new HashSet<>(old.permissions());
    PosixFileAttributes fresh = Files.readAttributes(path, PosixFileAttributes.class);
    if (!fresh.group().equals(old.group()) && !trySet("posix:group", old.group())) {
      // The user is not in that group, and the new one must gain nothing.
      OTHERS_FOR_GROUP.forEach(
          (group, others) -> {
            if (!permissions.contains(others)) {
              permissions.remove(group);
            }
          });
    }
    if (!fresh.permissions().equals(permissions)) {
      Files.setPosixFilePermissions(path, permissions);
    }
    if (!fresh.owner().equals(old.owner())) {
      var _ = trySet("posix:owner", old.owner()); // Only root may.
    }
  }

  private boolean trySet(String attribute, Object value) throws IOException {
    try {
      Files.setAttribute(path, attribute, value);
      return true;
    } catch (FileSystemException _) {
      return false;
    }
  }

  void discard() {
    var _ = path.toFile().delete();
  }
}
