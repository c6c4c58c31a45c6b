package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.MpiException;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.UsageMessageSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The commands of the tools jar. Every rank parses the same arguments; rank 0 speaks. */
@Command(
    name = "mpi-rma",
    scope = ScopeType.INHERIT,
    showDefaultValues = true,
    sortOptions = false,
    commandListHeading = "",
    subcommands = {
      RunCommand.class,
      DoctorCommand.class,
      CounterCommand.class,
      MandelbrotCommand.class,
      HistogramCommand.class,
      HeatCommand.class,
      GemmCommand.class,
      MultigridCommand.class,
      ParticlesCommand.class,
      CgCommand.class,
      GupsCommand.class,
      KmersCommand.class,
      BfsCommand.class,
      SortCommand.class,
      WordsCommand.class,
      SweepCommand.class,
      LatencyCommand.class,
      ScalingCommand.class,
      RingCommand.class,
      OverlapCommand.class,
      BandwidthCommand.class,
      PingPongCommand.class,
      CollectivesCommand.class,
      GlobalCommand.class,
      GridCommand.class,
      LateCommand.class,
      RecordsCommand.class,
      ChartsCommand.class,
      TimelineCommand.class
    })
public final class Main {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @CommandLine.Option(names = "--version", versionHelp = true, description = "Show the version.")
  boolean version;

  private Main() {}

  public static void main(String[] args) {
    // The output is English, so its numbers are too.
    Locale.setDefault(Locale.Category.FORMAT, Locale.ROOT);
    System.exit(run(args));
  }

  private static int run(String[] args) {
    CommandLine line = new CommandLine(new Main()).setExpandAtFiles(false);
    line.getHelpSectionMap().put(UsageMessageSpec.SECTION_KEY_COMMAND_LIST, CommandGroup::listAll);
    // As with java's options, the last -n counts.
    line.getSubcommands()
        .values()
        .forEach(it -> it.setOverwrittenOptionsAllowed(it.getCommand() instanceof RunCommand));
    try {
      ParseResult parsed = line.parseArgs(args);
      CommandLine last = parsed.asCommandLineList().getLast();
      if (parsed.asCommandLineList().stream().anyMatch(CommandLine::isUsageHelpRequested)) {
        once(() -> last.usage(System.out));
        return 0;
      }
      if (parsed.isVersionHelpRequested()) {
        once(() -> System.out.println("mpi-rma " + version()));
        return 0;
      }
      if (last.getCommand() instanceof Subcommand command) {
        return command.execute();
      }
      throw new ParameterException(line, "Name a command.");
    } catch (ParameterException e) {
      once(
          () -> {
            System.err.println(e.getMessage());
            e.getCommandLine().usage(System.err);
          });
      return CommandLine.ExitCode.USAGE;
    } catch (MpiException e) {
      System.err.println(e);
      return 1;
    }
  }

  @SuppressWarnings("nullness") // This class is in a package, which the jar's manifest describes.
  private static String version() {
    return Main.class.getPackage().getImplementationVersion();
  }

  /** Prints on rank 0, before any rank can exit and have the launcher end the job. */
  private static void once(Runnable print) {
    try (Mpi mpi = Mpi.init()) {
      if (mpi.world().rank() == 0) {
        print.run();
      }
    } catch (MpiException _) {
      print.run(); // Help does not need a working MPI.
    }
  }
}
