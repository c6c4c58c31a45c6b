package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.mpirma.MpiException;
import io.mpirma.internal.base.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The one MPI library of this process. */
public final class MpiLibrary {
  /** Above every ABI's limit for a version, error, name or host text. */
  static final int LONGEST_TEXT = 16_384;

  private static volatile @Nullable MpiLibrary loaded;

  private final String path;
  private final SymbolLookup symbols;
  private final String version;
  private final Abi abi;
  private final Map<String, String> constants;

  private MpiLibrary(String path) {
    this.symbols = symbolsOf(path);
    this.path = path.contains("/") ? path : LibrarySearch.mapped(path).findFirst().orElse(path);
    this.version = versionOf(symbols);
    this.abi = abiOf(symbols, version);
    this.constants = abi.table();
  }

  /** Finds and loads the library, once. MPI is not started. */
  public static synchronized MpiLibrary load() {
    MpiLibrary library = loaded;
    if (library == null) {
      library = search();
      loaded = library;
    }
    return library;
  }

  /** Call before any downcall: they rely on this platform's calling convention and numbers. */
  public static void requirePlatform() {
    if (!"Linux".equals(System.getProperty("os.name"))
        || ByteOrder.nativeOrder() != ByteOrder.LITTLE_ENDIAN
        || ValueLayout.ADDRESS.byteSize() != Long.BYTES) {
      throw new MpiException("mpi-rma runs on 64-bit little-endian Linux only");
    }
  }

  public static MpiLibrary loaded() {
    MpiLibrary library = loaded;
    if (library == null) {
      throw new IllegalStateException("MPI is not loaded; call Mpi.init() first");
    }
    return library;
  }

  private static MpiLibrary search() {

    requirePlatform();
    Launcher launcher = Launcher.current();
    StringJoiner tried = new StringJoiner("\n  ", "Tried:\n  ", "\n");
    for (String candidate :
        Settings.library().map(List::of).orElseGet(() -> LibrarySearch.candidates(launcher))) {
      try {
        return new MpiLibrary(candidate);
      } catch (IllegalArgumentException e) {
        tried.add(candidate + ": " + e.getMessage());
      }
    }
    throw new MpiException(
        "no usable MPI library. "
            + tried
            + "Install Open MPI or MPICH (on Debian: apt-get install openmpi-bin), load its"
            + " environment module, or name the library with -Dio.mpirma.library=PATH");
  }

  @SuppressWarnings("restricted") // Loading MPI is this class's job.
  static SymbolLookup symbolsOf(String path) {
    if (path.contains("/") && !Files.isRegularFile(Path.of(path))) {
      throw new IllegalArgumentException("no such file");
    }
    return SymbolLookup.libraryLookup(path, Arena.global());
  }

  private static String versionOf(SymbolLookup symbols) {
    MemorySegment function =
        symbols
            .find("MPI_Get_library_version")
            .orElseThrow(() -> new IllegalArgumentException("not a library of MPI 3 or later"));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(LONGEST_TEXT);
      Downcall.invoke(
          Downcall.link(function, JAVA_INT, 2), text.address(), arena.allocate(JAVA_INT).address());
      return text.getString(0).strip();
    }
  }

  private static Abi abiOf(SymbolLookup symbols, String version) {
    // MPI 5 libraries of other ABIs have this function too, and answer -1.
    Optional<MemorySegment> abiVersion = symbols.find("MPI_Abi_get_version");
    if (abiVersion.isPresent()) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment numbers = arena.allocate(JAVA_INT, 2);
        Downcall.invoke(
            Downcall.link(abiVersion.get(), JAVA_INT, 2),
            numbers.address(),
            numbers.address() + Integer.BYTES);
        if (numbers.get(JAVA_INT, 0) == 1) {
          return Abi.STANDARD;
        }
      }
    }
    if (symbols.find("ompi_mpi_comm_world").isPresent()) {
      return Abi.OPEN_MPI;
    }
    if (version.contains("MPICH") || version.contains("MVAPICH") || version.contains("Intel")) {
      return Abi.MPICH;
    }
    throw new IllegalArgumentException("unknown binary interface: " + version);
  }

  public String path() {
    return path;
  }

  public String version() {
    return version;
  }

  public Abi abi() {
    return abi;
  }

  public boolean isOpenMpi() {
    return abi == Abi.OPEN_MPI;
  }

  public boolean isOpenMpi4() {
    return version.startsWith("Open MPI v4.");
  }

  Optional<MemorySegment> find(String name) {
    return symbols.find(name);
  }

  MemorySegment function(String name) {
    return find(name).orElseThrow(() -> new MpiException(path + " lacks " + name));
  }

  long constant(String expression) {
    String value = constants.get(expression);
    if (value == null) {
      throw new IllegalArgumentException(expression + " is not in the " + abi + " table");
    }
    return value.startsWith("&") ? function(value.substring(1)).address() : Long.decode(value);
  }
}
