package io.mpirma.examples.bench;

import io.mpirma.examples.Refusal;
import java.awt.Color;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.CategoryChart;
import org.knowm.xchart.CategoryChartBuilder;
import org.knowm.xchart.style.CategoryStyler;
import org.knowm.xchart.style.Styler;

/** Draws the charts of the docs from the benchmarks' CSV files. */
public final class Charts {
  /** The bars are columns of one table. Each chart has the name of its CSV file. */
  private record Chart(
      String name,
      String table,
      String title,
      String unit,
      Function<Figure, String> label,
      List<String> columns) {}

  private static final List<Chart> ALL =
      List.of(
          new Chart(
              "latency",
              "allocate",
              "8-byte operations on one host (lower is better)",
              "ns",
              figure -> figure.bytes() == Long.BYTES ? figure.row() : "",
              List.of("ours ns", "C ns", "mpi.Win ns", "bare C ns")),
          new Chart(
              "ring",
              "ring goodput",
              "Ring goodput beside C's messages (higher is better)",
              "GiB/s",
              Figure::size,
              List.of("safe GiB/s", "C GiB/s")),
          new Chart(
              "bandwidth",
              "one-sided",
              "One-sided bandwidth (higher is better)",
              "GiB/s",
              Figure::row,
              List.of("window GiB/s", "C GiB/s", "memcpy GiB/s")));

  private Charts() {}

  /** Draws {@code NAME.png} beside each {@code NAME.csv} that has a chart. */
  public static void draw(Path folder) throws IOException {
    List<Chart> present =
        ALL.stream().filter(it -> Files.exists(folder.resolve(it.name() + ".csv"))).toList();
    if (present.isEmpty()) {
      throw new Refusal(folder + " has none of latency.csv, ring.csv and bandwidth.csv");
    }
    for (Chart chart : present) {
      List<Figure> figures =
          Figure.read(folder.resolve(chart.name() + ".csv")).stream()
              .filter(it -> it.table().equals(chart.table()) && !chart.label().apply(it).isEmpty())
              .toList();
      if (figures.isEmpty()) {
        throw new Refusal(chart.name() + ".csv has no table called " + chart.table());
      }
      String file = folder.resolve(chart.name() + ".png").toString();
      BitmapEncoder.saveBitmap(plot(chart, figures), file, BitmapEncoder.BitmapFormat.PNG);
      System.out.println("wrote " + file);
    }
  }

  private static CategoryChart plot(Chart chart, List<Figure> figures) {
    CategoryChart plot =
        new CategoryChartBuilder()
            .width(760)
            .height(340)
            .title(chart.title())
            .yAxisTitle(chart.unit())
            .build();
    CategoryStyler style = plot.getStyler();
    style.setChartBackgroundColor(Color.WHITE);
    style.setLegendPosition(Styler.LegendPosition.OutsideE);
    style.setLegendBorderColor(Color.WHITE);
    style.setPlotGridVerticalLinesVisible(false);
    style.setSeriesColors(
        new Color[] {
          new Color(0x0072b2), new Color(0xe69f00), new Color(0x999999), new Color(0x009e73)
        });
    for (String column : chart.columns()) {
      List<Figure> bars = figures.stream().filter(it -> it.column().equals(column)).toList();
      if (!bars.isEmpty()) {
        plot.addSeries(
            column
                .replace(" " + chart.unit(), "")
                .replace("ours", "mpi-rma")
                .replace("safe", "safe ring"),
            bars.stream().map(chart.label()).toList(),
            bars.stream().map(Figure::value).toList());
      }
    }
    return plot;
  }
}
