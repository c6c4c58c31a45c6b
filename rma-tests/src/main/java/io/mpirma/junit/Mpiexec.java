package io.mpirma.junit;

import io.mpirma.junit.internal.Launch;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.launcher.Launcher;

/** How the MPI on the {@code PATH} starts JVMs like this one. */
final class Mpiexec {
  /**
   * Allow root and more ranks than cores, and bind to none. Each MPI ignores the others' variables.
   */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "OMPI_ALLOW_RUN_AS_ROOT", "1",
          "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1",
          "OMPI_MCA_rmaps_base_oversubscribe", "1",
          "OMPI_MCA_hwloc_base_binding_policy", "none",
          "PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe",
          "PRTE_MCA_hwloc_default_binding_policy", "none",
          "I_MPI_PIN", "off");

  /** Agents and management ports serve one JVM only. */
  private static final Pattern INHERITED =
      Pattern.compile(
          "-Xm[xs].*|-Xss.*|-XX:Max(DirectMemorySize|RAM).*|--enable-preview|--add-(modules|opens|exports)=.*|-D(java|jdk|user|file)\\..*");

  private Mpiexec() {}

  static Launch launch(int ranks, ExtensionContext context) throws URISyntaxException {
    // Through env: Open MPI 4 rewrites a java command.
    List<String> command =
        new ArrayList<>(
            List.of(
                find().toString(),
                "-n",
                Integer.toString(ranks),
                "env",
                Launch.JAVA,
                "-ea",
                "--enable-native-access=ALL-UNNAMED"));
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(INHERITED.asMatchPredicate())
        // The ranks have only a class path, so they lack the modules of a module path.
        .filter(
            option -> !option.startsWith("--add-") || System.getProperty("jdk.module.path") == null)
        .forEach(command::add);
    // The library reads these as MPI starts.
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("io.mpirma."))
        .sorted()
        .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    command.addAll(List.of("-cp", classPath(context)));

    Map<String, String> environment = new HashMap<>(SETTINGS);
    environment.keySet().removeAll(System.getenv().keySet());
    return new Launch(ranks, command, environment, Path.of("").toAbsolutePath());
  }

  private static Path find() {
    String path = System.getenv().getOrDefault("PATH", "");
    return Stream.of(path.split(File.pathSeparator))
        .map(folder -> Path.of(folder, "mpiexec").toAbsolutePath())
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(
            () ->
                new ExtensionConfigurationException(
                    "@MpiTest needs an MPI, but there is no mpiexec on the PATH ("
                        + path
                        + "). Install Open MPI or MPICH (on Debian: apt-get install openmpi-bin),"
                        + " or load its module"));
  }

  @SuppressWarnings("nullness") // JUnit's classes come from files.
  private static String classPath(ExtensionContext context) throws URISyntaxException {
    List<URL> more = new ArrayList<>();
    if (context.getRequiredTestClass().getClassLoader() instanceof URLClassLoader loader) {
      more.addAll(List.of(loader.getURLs()));
    }
    // A build tool adds JUnit's engine and launcher, in the version of the user's JUnit, and may
    // not list them.
    for (Class<?> type : List.of(context.getClass(), UniqueId.class, Launcher.class)) {
      more.add(type.getProtectionDomain().getCodeSource().getLocation());
    }
    List<String> entries =
        new ArrayList<>(
            List.of(
                System.getProperty("java.class.path"), System.getProperty("jdk.module.path", "")));
    for (URL url : more) {
      entries.add(Path.of(url.toURI()).toString());
    }
    return entries.stream()
        .filter(entry -> !entry.isEmpty())
        .collect(Collectors.joining(File.pathSeparator));
  }
}
