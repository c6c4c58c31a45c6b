package io.mpirma.internal.ffi;

import io.mpirma.internal.base.SystemFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Where the launcher's MPI library may be, most likely first. */
final class LibrarySearch {
  private record KnownFile(String file, Abi abi) {}

  private static final List<KnownFile> NAMES =
      List.of(
          new KnownFile("libmpi.so.40", Abi.OPEN_MPI),
          new KnownFile("libmpi_ibm.so.3", Abi.OPEN_MPI),
          new KnownFile("libmpi.so.12", Abi.MPICH),
          new KnownFile("libmpich.so.12", Abi.MPICH),
          new KnownFile("libmpi_cray.so.12", Abi.MPICH),
          new KnownFile("libmpi_gnu.so.12", Abi.MPICH),
          new KnownFile("libmpi_abi.so.1", Abi.STANDARD));

  /** Cray names its library for a compiler, and often for that compiler's version. */
  private static final Pattern CRAY =
      Pattern.compile("^libmpi_(cray|gnu|intel|nvidia|amd|aocc)(_[0-9]+)?(?=\\.so)");

  private static final Pattern SYSTEM_FOLDER = Pattern.compile("(/usr)?/lib(64|/\\w+-linux-gnu)?");

  private LibrarySearch() {}

  /** Paths, and last bare names for the system's loader to resolve. */
  static List<String> candidates(Launcher launcher) {
    List<String> names =
        NAMES.stream().filter(name -> launcher.prefers(name.abi())).map(KnownFile::file).toList();
    Stream<Path> folders =
        Stream.of(
                Ancestors.launcher().stream().flatMap(LibrarySearch::libraryFolders),
                moduleFolders(),
                onPath("mpiexec").stream().flatMap(LibrarySearch::libraryFolders))
            .flatMap(Function.identity());
    // A library that the process has loaded may be running, and a second one must not join it.
    return Stream.of(
            mappedIn(ProcessHandle.current()),
            folders.flatMap(folder -> librariesIn(folder, names)),
            names.stream())
        .flatMap(Function.identity())
        .distinct()
        .toList();
  }

  /** The paths of the MPI libraries that a process has loaded. */
  static Stream<String> mappedIn(ProcessHandle process) {
    List<String> files = mappedFiles(Long.toString(process.pid()));
    return NAMES.stream()
        .flatMap(name -> files.stream().filter(path -> plainName(path).startsWith(name.file())));
  }

  /** The paths of loaded libraries whose file name starts with {@code prefix}. */
  static Stream<String> mapped(String prefix) {
    return mappedFiles("self").stream().filter(path -> new File(path).getName().startsWith(prefix));
  }

  private static List<String> mappedFiles(String process) {
    return SystemFiles.lines(Path.of("/proc", process, "maps")).stream()
        .filter(line -> line.contains("/"))
        .map(line -> line.substring(line.indexOf('/')))
        .distinct()
        .toList();
  }

  private static Stream<String> librariesIn(Path folder, List<String> names) {
    List<String> files =
        Stream.ofNullable(folder.toFile().list())
            .flatMap(Stream::of)
            .filter(file -> file.startsWith("libmpi"))
            .sorted()
            .toList();
    return names.stream()
        .flatMap(name -> files.stream().filter(file -> plainName(file).equals(name)))
        .map(file -> folder.resolve(file).toString());
  }

  /** The file's name, with all of Cray's spelled alike. */
  private static String plainName(String path) {
    return CRAY.matcher(new File(path).getName()).replaceFirst("libmpi_cray");
  }

  /** A system folder in these variables is there for other libraries, and chooses no MPI. */
  private static Stream<Path> moduleFolders() {
    return Stream.of("LD_LIBRARY_PATH", "CRAY_LD_LIBRARY_PATH")
        .flatMap(LibrarySearch::foldersOf)
        .filter(folder -> !SYSTEM_FOLDER.matcher(folder.toString()).matches());
  }

  private static Optional<Path> onPath(String program) {
    return foldersOf("PATH")
        .map(folder -> folder.resolve(program))
        .filter(Files::isExecutable)
        .findFirst();
  }

  private static Stream<Path> foldersOf(String variable) {
    return Stream.of(System.getenv().getOrDefault(variable, "").split(File.pathSeparator))
        .filter(folder -> !folder.isEmpty())
        .map(folder -> Path.of(folder).toAbsolutePath());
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
