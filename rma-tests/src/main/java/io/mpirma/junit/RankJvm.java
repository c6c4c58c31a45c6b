package io.mpirma.junit;

import io.mpirma.junit.internal.Launch;
import io.mpirma.junit.internal.launcher.Mpiexec;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.launcher.Launcher;

/** The options and class path of a rank, from those of this JVM. */
final class RankJvm {
  /** Other agents, and management ports, serve one JVM only. */
  private static final Pattern JACOCO =
      Pattern.compile("-javaagent:[^=]*jacoco[^/=]*(=(?!.*output=(tcp|none)).*)?");

  private static final Pattern INHERITED =
      Pattern.compile(
          "-Xm[xs].*|-Xss.*|-XX:Max(DirectMemorySize|RAM).*|--enable-preview|--add-(modules|opens|exports)=.*|-D(java|jdk|user|file)\\..*");

  private RankJvm() {}

  static Launch launch(int ranks, ExtensionContext context) throws IOException, URISyntaxException {
    List<String> options = new ArrayList<>(List.of("--enable-native-access=ALL-UNNAMED", "-ea"));
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(JACOCO.asMatchPredicate())
        .forEach(options::add);
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(INHERITED.asMatchPredicate())
        // The ranks have only a class path, so they lack the modules of a module path.
        .filter(
            option -> !option.startsWith("--add-") || System.getProperty("jdk.module.path") == null)
        .forEach(options::add);
    // The library reads these as MPI starts.
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("io.mpirma."))
        .sorted()
        .forEach(name -> options.add("-D" + name + "=" + System.getProperty(name)));
    options.addAll(List.of("-cp", classPath(context)));
    try {
      List<String> command = Mpiexec.command(ranks, options);
      return new Launch(ranks, command, Mpiexec.environment(), Path.of("").toAbsolutePath());
    } catch (FileNotFoundException e) {
      throw new ExtensionConfigurationException("@MpiTest needs an MPI, but " + e.getMessage(), e);
    }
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
