package io.mpirma.examples.cli;

import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Charts;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "charts", description = "Redraw the charts from the CSV files of a folder.")
final class ChartsCommand implements Subcommand {
  @Parameters(arity = "0..1", paramLabel = "FOLDER", description = "Holds the CSV files.")
  Path folder = Path.of("docs", "figures");

  @Override
  public int execute() {
    System.setProperty("java.awt.headless", "true");
    try {
      Charts.draw(folder);
      return 0;
    } catch (Refusal | IOException e) {
      System.err.println(e instanceof Refusal ? e.getMessage() : e.toString());
      return 2;
    }
  }
}
