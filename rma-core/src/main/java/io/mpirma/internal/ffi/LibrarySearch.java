package io.mpirma.internal.ffi;

import io.mpirma.internal.base.SystemFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where the launcher's MPI library may be, most likely first. */
final class LibrarySearch {
  private static final List<String> OPEN_MPI = List.of("libmpi.so.40");
  private static final List<String> MPICH = List.of("libmpi.so.12", "libmpich.so.12");
  private static final List<String> STANDARD = List.of("libmpi_abi.so.1");

  private LibrarySearch() {}

  /** Paths, and last bare names for the system's loader to resolve. */
  static List<String> candidates(Launcher launcher) {
    List<String> names = new ArrayList<>();
    if (launcher.prefers(Abi.OPEN_MPI)) {
      names.addAll(OPEN_MPI);
    }
    if (launcher.prefers(Abi.MPICH)) {
      names.addAll(MPICH);
    }
    names.addAll(STANDARD);

    // A library that the process has loaded may be running, and a second one must not join it.
    List<String> found = new ArrayList<>();
    Stream.of(OPEN_MPI, MPICH, STANDARD)
        .flatMap(List::stream)
        .flatMap(LibrarySearch::mapped)
        .forEach(found::add);
    Stream.of(Launcher.executable(), onPath("mpiexec"))
        .flatMap(Optional::stream)
        .flatMap(LibrarySearch::libraryFolders)
        .flatMap(folder -> names.stream().map(folder::resolve))
        .filter(Files::exists)
        .forEach(path -> found.add(path.toString()));
    found.addAll(names);
    return found.stream().distinct().toList();
  }

  /** The paths of loaded libraries whose file name starts with {@code prefix}. */
  static Stream<String> mapped(String prefix) {
    return SystemFiles.lines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("/") && line.startsWith(prefix, line.lastIndexOf('/') + 1))
        .map(line -> line.substring(line.indexOf('/')))
        .distinct();
  }

  private static Optional<Path> onPath(String program) {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .map(folder -> Path.of(folder, program))
        .filter(Files::isExecutable)
        .findFirst();
  }

  private static Stream<Path> libraryFolders(Path program) {
    try {
      Path prefix = program.toRealPath().resolve("../..").normalize();
      return Stream.of(
              "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib/release")
          .map(prefix::resolve);
    } catch (IOException _) {
      return Stream.empty();
    }
  }
}
