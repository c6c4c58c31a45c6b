package io.mpirma.examples.cli;

import io.mpirma.examples.trace.Timeline;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "timeline", description = "Merge the ranks' flight recordings for Perfetto.")
final class TimelineCommand extends FileCommand {
  @Option(names = "--output", paramLabel = "FILE", description = "The JSON file to write.")
  Path output = Path.of("timeline.json");

  @Parameters(
      arity = "1..*",
      paramLabel = "RECORDING",
      description = "A rank's .jfr file.",
      showDefaultValue = Visibility.NEVER)
  List<Path> recordings = new ArrayList<>();

  @Override
  void run() throws IOException {
    Timeline.merge(recordings, output);
  }
}
