package io.mpirma.internal.quirk;

import io.mpirma.internal.base.SystemFiles;
import io.mpirma.internal.ffi.Libc;
import io.mpirma.internal.ffi.MpiLibrary;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Gives Open MPI parameters a value before it starts, where neither user nor site has one. */
final class McaDefaults {
  static final Path DEBIAN_FILE = Path.of("/etc/openmpi/openmpi-mca-params.conf");

  private McaDefaults() {}

  static void offer(String parameter, String value, String why) {
    if (valueIn(DEBIAN_FILE, parameter).isEmpty()) {
      replaceDebians(parameter, value, why);
    }
  }

  /** As {@link #offer}, but also over the value in Debian's own file. */
  static void replaceDebians(String parameter, String value, String why) {
    String variable = "OMPI_MCA_" + parameter;
    if (otherFiles().allMatch(file -> valueIn(file, parameter).isEmpty())
        && Libc.setEnvironmentDefault(variable, value)) {
      Workarounds.note(variable + "=" + value + " " + why);
    }
  }

  /** The value that a parameter file, or a tuning file of {@code --mca} lines, gives. */
  static Optional<String> valueIn(Path file, String parameter) {
    return SystemFiles.lines(file).stream()
        .map(line -> List.of(line.replaceFirst("#.*", "").strip().split("[\\s=]+", -1)))
        .filter(words -> words.contains(parameter))
        .map(words -> words.subList(words.indexOf(parameter) + 1, words.size()))
        .map(value -> String.join("", value))
        .reduce((_, last) -> last);
  }

  private static Stream<Path> otherFiles() {
    Map<String, String> environment = System.getenv();
    Stream<Path> named =
        Stream.of("param_files", "param_file_prefix", "envar_file_prefix")
            .map(name -> environment.getOrDefault("OMPI_MCA_mca_base_" + name, ""))
            .flatMap(list -> Stream.of(list.split("[,:]")))
            .map(Path::of);
    Path user = Path.of(environment.getOrDefault("HOME", "/"), ".openmpi", "mca-params.conf");
    Path site =
        Path.of(MpiLibrary.loaded().path()).resolveSibling("../etc/openmpi-mca-params.conf");
    return Stream.concat(named, Stream.of(user, site));
  }
}
