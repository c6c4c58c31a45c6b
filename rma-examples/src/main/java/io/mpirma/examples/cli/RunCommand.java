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
import java.util.Map;
import java.util.Stack;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "run",
    description = "Start a program on this host's ranks, under mpiexec.",
    customSynopsis = "mpi-rma run [-n N] [JAVA-OPTION...] PROGRAM [ARGUMENT...]",
    footer = {
      "",
      "The library is added for you. For example:",
      "  run -n 2 Hello.java",
      "  run -ea -Xmx4g -cp classes Main input.txt",
      "  run -jar app.jar",
      "  run doctor"
    },
    preprocessor = RunCommand.OwnOptionsFirst.class)
final class RunCommand implements Subcommand {
  @Option(
      names = {"-n", "--ranks"},
      paramLabel = "N",
      converter = Count.class,
      description = "How many ranks.")
  int ranks = 4;

  /** For scripts/run: the words of a command that takes RANKS JAVA ARGUMENT..., for mpiexec. */
  @Option(names = "--launcher", hidden = true)
  List<String> launcher = new ArrayList<>();

  @Parameters(
      paramLabel = "PROGRAM",
      hideParamSyntax = true,
      showDefaultValue = Visibility.NEVER,
      description = "Whatever java takes, after any of its options; or a command such as doctor.")
  List<String> words = new ArrayList<>();

  @Spec
  @SuppressWarnings("initialization.field.uninitialized") // Picocli sets it.
  CommandSpec spec;

  /** Leaves this command's options for picocli, and puts all other words behind {@code --}. */
  static final class OwnOptionsFirst implements IParameterPreprocessor {
    @Override
    public boolean preprocess(
        Stack<String> words, CommandSpec command, ArgSpec unused, Map<String, Object> info) {
      JavaArguments all = JavaArguments.split(List.copyOf(words).reversed());
      List<String> own = new ArrayList<>();
      List<String> others = new ArrayList<>();
      for (List<String> option : all.options()) {
        if (command.optionsMap().containsKey(JavaArguments.name(option))) {
          own.addAll(option);
        } else if (!option.contains("--")) {
          others.addAll(option);
        }
      }
      words.clear();
      List.of(all.program(), others, List.of("--"), own).forEach(it -> words.addAll(it.reversed()));
      return false;
    }
  }

  /**
   * The launcher takes this process's place, and so gets each signal exactly once. As a child it
   * would get a terminal's both directly and from here, and take the second for "kill at once".
   */
  @Override
  public int execute() {
    try {
      List<String> arguments = withLibrary(JavaArguments.split(words));
      if (launcher.isEmpty()) {
        throw Exec.replaceThisProcess(Mpiexec.command(ranks, arguments), Mpiexec.environment());
      }
      List<String> command = new ArrayList<>(launcher);
      command.addAll(List.of("" + ranks, Mpiexec.JAVA));
      command.addAll(arguments);
      throw Exec.replaceThisProcess(command, Map.of());
    } catch (Refusal | IOException | URISyntaxException e) {
      System.err.println(e.getMessage());
      return 2;
    }
  }

  private List<String> withLibrary(JavaArguments given) throws IOException, URISyntaxException {
    if (given.program().isEmpty()) {
      throw new Refusal("name a program to run, such as Hello.java or doctor; see run --help");
    }
    String main = given.program().getFirst();
    if (main.endsWith(".java") && !Files.isRegularFile(Path.of(main))) {
      throw new Refusal("there is no file " + main);
    }
    List<String> arguments = new ArrayList<>(List.of("--enable-native-access=ALL-UNNAMED"));
    given.options().forEach(arguments::addAll);
    if (spec.root().subcommands().containsKey(main)) {
      arguments.addAll(
          List.of(
              "-cp", toolsJar() + File.pathSeparator + given.classPath(), Main.class.getName()));
    } else if (given.needsModules()) {
      // The one path that neither -jar nor the program's own -p overrides. It turns off the JDK's
      // class data sharing, so other programs start sooner with the class path.
      arguments.add("--upgrade-module-path=" + LibraryJar.unpack());
      arguments.add("--add-modules=io.mpirma");
      arguments.add("--add-reads=io.mpirma=ALL-UNNAMED"); // The Open MPI bindings, if present.
      arguments.add("--enable-native-access=io.mpirma");
    } else {
      arguments.addAll(
          List.of("-cp", given.classPath() + File.pathSeparator + LibraryJar.unpack()));
    }
    arguments.addAll(given.program());
    return arguments;
  }

  @SuppressWarnings("nullness") // This class comes from a file.
  private static Path toolsJar() throws URISyntaxException {
    return Path.of(Main.class.getProtectionDomain().getCodeSource().getLocation().toURI());
  }
}
