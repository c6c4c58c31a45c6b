package io.mpirma.junit.internal.launcher;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.stream.Stream;

/**
 * How the MPI on the {@code PATH} starts JVMs like this one. The tools jar compiles this too, as
 * {@code rma-core} exports only its API.
 */
public final class Mpiexec {
  public static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  private Mpiexec() {}

  /**
   * Starts {@link #JAVA} with these arguments on each rank.
   *
   * <p>A launcher reads the program's words too: {@code :} starts a second program, Open MPI takes
   * {@code --mca} for its own, and version 4 rewrites a {@code java} command. So each word travels
   * behind an {@code =}, which a shell takes off. Bash passes on every variable, unlike some {@code
   * sh}, and with these flags reads none of the user's files.
   */
  public static List<String> command(int ranks, List<String> arguments)
      throws FileNotFoundException {
    List<String> command = new ArrayList<>(List.of(find().toString(), "-n", "" + ranks));
    command.addAll(List.of("bash", "--norc", "-pc", "exec \"${@#=}\"", "rank", "=" + JAVA));
    arguments.forEach(word -> command.add("=" + word));
    return command;
  }

  /** The variables to add; none that the user has set. */
  @SuppressWarnings({"argument", "required.method.not.called"}) // The file is in this jar.
  public static Map<String, String> environment() throws IOException {
    Properties settings = new Properties();
    try (InputStream text = Mpiexec.class.getResourceAsStream("mpiexec.properties")) {
      settings.load(Objects.requireNonNull(text));
    }
    Map<String, String> environment = new HashMap<>();
    settings
        .stringPropertyNames()
        .forEach(name -> environment.put(name, settings.getProperty(name, "")));
    environment.keySet().removeAll(System.getenv().keySet());
    return environment;
  }

  private static Path find() throws FileNotFoundException {
    String path = System.getenv().getOrDefault("PATH", "");
    return Stream.of(path.split(File.pathSeparator))
        .map(folder -> Path.of(folder, "mpiexec").toAbsolutePath())
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(
            () ->
                new FileNotFoundException(
                    "there is no mpiexec on the PATH ("
                        + path
                        + "). Install Open MPI or MPICH (on Debian: apt-get install openmpi-bin),"
                        + " or load its module"));
  }
}
