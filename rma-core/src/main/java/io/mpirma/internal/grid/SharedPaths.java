package io.mpirma.internal.grid;

import io.mpirma.internal.base.Invariant;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Looks up names that another host may just have changed. An NFS client remembers what a name stood
 * for, or that it was missing, until it finds the folder changed; and it asks when that is opened.
 */
public final class SharedPaths {
  /** As Linux. */
  private static final int MOST_LINKS = 40;

  private SharedPaths() {}

  /** The plain file that a path names now, past all links. It need not exist. */
  static Path resolve(Path path) throws IOException {
    Path whole = path.toAbsolutePath();
    Path at = Invariant.present(whole.getRoot());
    Deque<Path> names = new ArrayDeque<>();
    whole.forEach(names::addLast);
    for (int links = 0; !names.isEmpty(); ) {
      refresh(at);
      Path next = at.resolve(names.removeFirst());
      if (!Files.isSymbolicLink(next)) {
        at = next;
      } else if (++links > MOST_LINKS) {
        throw new IOException("its links form a loop, or are more than " + MOST_LINKS);
      } else {
        Path target = Files.readSymbolicLink(next);
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          names.addFirst(target.getName(i));
        }
        at = target.isAbsolute() ? Invariant.present(target.getRoot()) : at;
      }
    }
    try {
      // By the given path, so that the system may refuse a stranger's link in a public folder.
      if (!Files.readAttributes(path, BasicFileAttributes.class).isRegularFile()) {
        throw new IOException("it is not a plain file");
      }
    } catch (NoSuchFileException _) {
      // It is yet to be made.
    }
    return at;
  }

  /** Opens for reading the file that a path names now. */
  public static UninterruptibleFile open(Path path) throws IOException {
    var _ = resolve(path);
    return new UninterruptibleFile(path, StandardOpenOption.READ);
  }

  /** Makes this host forget what it knew of a folder's names, if they have changed. */
  static void refresh(Path folder) {
    if (!Files.isDirectory(folder)) {
      return; // To open a pipe would wait.
    }
    try (var _ = Files.newDirectoryStream(folder)) {
      // To open it is enough.
    } catch (IOException _) {
      // A folder that may not be listed can still be passed through.
    }
  }
}
