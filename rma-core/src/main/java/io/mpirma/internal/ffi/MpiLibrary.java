package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.mpirma.MpiException;
import io.mpirma.internal.base.Settings;
import java.io.IOException;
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
import java.util.regex.Pattern;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The one MPI library of this process. */
public final class MpiLibrary {
  /** How their versions begin. A wrapper with an ABI of its own may name them further on. */
  private static final Pattern MPICH_FAMILY =
      Pattern.compile("MPICH|MVAPICH|Intel|MPI VERSION *: CRAY MPICH");

  /** Above every ABI's limit for a version, error, name or host text. */
  static final int LONGEST_TEXT = 16_384;

  private static volatile @Nullable MpiLibrary loaded;

  private final String path;
  private final SymbolLookup symbols;
  private final SymbolLookup liveSymbols;
  private final String version;
  private final Abi abi;
  private final Map<String, String> constants;

  private MpiLibrary(String path) {
    this.symbols = symbolsOf(path);
    this.path = path.contains("/") ? path : LibrarySearch.mapped(path).findFirst().orElse(path);
    this.version = versionOf(symbols);
    this.abi = abiOf(this.path, symbols, version);
    this.constants = abi.table();
    this.liveSymbols = joinProcess(path, symbols);
  }

  /**
   * Returns the symbols as a C program would be bound to them: a preloaded profiler defines MPI's
   * functions, and a program that embeds the JVM holds the live copies of Open MPI's variables. If
   * another MPI comes first in the process, those belong to that one.
   */
  private static SymbolLookup joinProcess(String path, SymbolLookup own) {
    Libc.makeGlobal(path); // A profiler that links no MPI finds PMPI_* only so.
    String unwrapped = "PMPI_Get_library_version";
    SymbolLookup process = Libc::processSymbol;
    return process.find(unwrapped).equals(own.find(unwrapped)) ? process.or(own) : own;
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
    // musl lacks it, which would otherwise show only as the job ends.
    MemorySegment _ = Libc.symbol("on_exit");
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

  /** A refusal ends the search: the next candidate would not be the MPI that the user chose. */
  private static Abi abiOf(String path, SymbolLookup symbols, String version) {
    int standard = standardAbiVersion(symbols);
    if (standard == 1 && !version.startsWith("Intel")) {
      return Abi.STANDARD;
    }
    // Intel's calls itself version 1, with other error handlers. MPICH 4.3's gives no version.
    if (standard == 1 || (standard < 1 && realName(path).startsWith("libmpi_abi"))) {
      throw refused(path, version, "a draft of the MPI-5 standard ABI", "the libmpi.so beside it");
    }
    if (standard < 1 && symbols.find("ompi_mpi_comm_world").isPresent()) {
      return Abi.OPEN_MPI;
    }
    if (standard < 1 && MPICH_FAMILY.matcher(version).lookingAt()) {
      return Abi.MPICH;
    }
    throw refused(path, version, "an unknown ABI", "a library of Open MPI, MPICH or Intel MPI");
  }

  /** MPI 5 libraries of other ABIs answer -1, which stands for older libraries too. */
  private static int standardAbiVersion(SymbolLookup symbols) {
    Optional<MemorySegment> function = symbols.find("MPI_Abi_get_version");
    if (function.isEmpty()) {
      return -1;
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment major = arena.allocate(JAVA_INT);
      Downcall.invoke(
          Downcall.link(function.get(), JAVA_INT, 2),
          major.address(),
          arena.allocate(JAVA_INT).address());
      return major.get(JAVA_INT, 0);
    }
  }

  private static String realName(String path) {
    try {
      return String.valueOf(Path.of(path).toRealPath().getFileName());
    } catch (IOException _) {
      return path;
    }
  }

  private static MpiException refused(String path, String version, String abi, String instead) {
    String name = version.lines().findFirst().orElse("").replaceAll("\\s+", " ");
    return new MpiException(
        "%s (%s) has %s, which mpi-rma cannot call. Name %s with -Dio.mpirma.library=PATH"
            .formatted(path, name, abi, instead));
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

  /** Whether the code is Open MPI's, through whichever ABI and under whichever brand. */
  public boolean isOpenMpi() {
    return version.startsWith("Open MPI") || abi == Abi.OPEN_MPI;
  }

  /** Open MPI always does, and MPICH if it was built so. */
  public boolean speaksPmix() {
    return isOpenMpi() || find("PMIx_Get_version").isPresent();
  }

  public boolean isIntel() {
    return version.startsWith("Intel");
  }

  public boolean isOpenMpi4() {
    return version.startsWith("Open MPI v4.");
  }

  /** What the library itself, or one that it needs, defines. */
  Optional<MemorySegment> find(String name) {
    return symbols.find(name);
  }

  MemorySegment function(String name) {
    return liveSymbols.find(name).orElseThrow(() -> new MpiException(path + " lacks " + name));
  }

  long constant(String expression) {
    String value = constants.get(expression);
    if (value == null) {
      throw new IllegalArgumentException(expression + " is not in the " + abi + " table");
    }
    return value.startsWith("&") ? function(value.substring(1)).address() : Long.decode(value);
  }
}
