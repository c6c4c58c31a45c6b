package io.mpirma.examples.cli;

import java.util.LinkedHashMap;
import java.util.Map;
import picocli.CommandLine.Help;

/** The headings under which the help lists the commands. */
enum CommandGroup {
  TOOLS("Tools:"),
  EXAMPLES("Examples (run -n 4 NAME):"),
  BENCHMARKS("Benchmarks (run -n 2 NAME):");

  private final String heading;

  CommandGroup(String heading) {
    this.heading = heading;
  }

  private static CommandGroup of(Help command) {
    return switch (command.commandSpec().userObject()) {
      case BenchmarkCommand _ -> BENCHMARKS;
      case DoctorCommand _ -> TOOLS;
      case MpiCommand _ -> EXAMPLES;
      default -> TOOLS;
    };
  }

  static String listAll(Help help) {
    StringBuilder text = new StringBuilder();
    for (CommandGroup group : values()) {
      Map<String, Help> members = new LinkedHashMap<>(help.subcommands());
      members.values().removeIf(command -> of(command) != group);
      text.append('\n').append(group.heading).append('\n').append(help.commandList(members));
    }
    return text.toString();
  }
}
