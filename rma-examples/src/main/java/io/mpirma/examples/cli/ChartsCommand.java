package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Charts;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "charts", description = "Redraw the charts from the CSV files of a folder.")
final class ChartsCommand extends FileCommand {
  @Parameters(arity = "0..1", paramLabel = "FOLDER", description = "Holds the CSV files.")
  Path folder = Path.of("docs", "figures");

  @Override
  void run() throws IOException {
    System.setProperty("java.awt.headless", "true");
    Charts.draw(folder);
  }
}
