package io.mpirma.examples.cli;

import io.mpirma.examples.Refusal;
import io.mpirma.internal.ffi.Exec;
import io.mpirma.junit.internal.launcher.Mpiexec;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "run", description = "Start a program on this host's ranks, under mpiexec.")
final class RunCommand implements Subcommand {
  @Option(names = "--ranks", converter = Count.class, description = "How many.")
  int ranks = 4;

  @Option(
      names = {"-cp", "-classpath", "--class-path"},
      paramLabel = "PATH",
      description = "The program's classes. The library is added.")
  @Nullable String classPath;

  @Option(
      names = "-D",
      paramLabel = "NAME=VALUE",
      showDefaultValue = Visibility.NEVER,
      description = "A system property of each rank.")
  List<String> properties = new ArrayList<>();

  @Option(
      names = "-X",
      paramLabel = "OPTION",
      showDefaultValue = Visibility.NEVER,
      description = "An option of each JVM, as in -Xmx4g.")
  List<String> options = new ArrayList<>();

  @Parameters(
      arity = "1..*",
      paramLabel = "PROGRAM",
      showDefaultValue = Visibility.NEVER,
      description = "FILE.java, a main class, or a command such as doctor; then its arguments.")
  List<String> program = new ArrayList<>();

  @Spec
  @SuppressWarnings("initialization.field.uninitialized") // Picocli sets it.
  CommandSpec spec;

  /**
   * The launcher takes this process's place, and so gets each signal exactly once. As a child it
   * would get a terminal's both directly and from here, and take the second for "kill at once".
   */
  @Override
  public int execute() {
    try {
      throw Exec.replaceThisProcess(command(), Mpiexec.environment());
    } catch (Refusal | IOException | URISyntaxException e) {
      System.err.println(e.getMessage());
      return 2;
    }
  }

  @SuppressWarnings("nullness") // This class comes from a file.
  private List<String> command() throws IOException, URISyntaxException {
    String main = program.getFirst();
    if (main.endsWith(".java") && !Files.isRegularFile(Path.of(main))) {
      throw new Refusal("there is no file " + main);
    }
    Path tools = Path.of(Main.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    List<String> command = Mpiexec.command(ranks);
    properties.forEach(property -> command.add("-D" + property));
    options.forEach(option -> command.add("-X" + option));
    command.addAll(
        List.of("-cp", (classPath != null ? classPath : ".") + File.pathSeparator + tools));
    if (spec.root().subcommands().containsKey(main)) {
      command.add(Main.class.getName());
    }
    command.addAll(program);
    return command;
  }
}
