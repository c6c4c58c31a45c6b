package io.mpirma.examples.bench;

import io.mpirma.examples.Refusal;
import java.awt.Color;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.CategoryChart;
import org.knowm.xchart.CategoryChartBuilder;
import org.knowm.xchart.style.CategoryStyler;
import org.knowm.xchart.style.Styler;

/** Draws the charts of the docs from the benchmarks' CSV files. */
public final class Charts {
  /**
   * The bars are columns of one table. Each chart has the name of its CSV file. Its groups of bars
   * come by size, and then in the order of {@code cases}.
   */
  private record Chart(
      String name,
      String table,
      String title,
      String unit,
      Function<Figure, String> label,
      List<String> cases,
      List<String> columns) {
    Comparator<Figure> order() {
      return Comparator.comparingLong(Figure::bytes)
          .thenComparingInt(it -> cases.contains(it.row()) ? cases.indexOf(it.row()) : cases.size())
          .thenComparing(Figure::row);
    }

    String legend(String column) {
      return column.replace(" " + unit, "").replace("ours", "mpi-rma").replace("safe", "safe ring");
    }
  }

  /**
   * What a chart shows.
   *
   * @param labels the groups of bars, from left to right
   * @param series for each name in the legend, its values by label; some may be missing
   */
  public record Bars(List<String> labels, Map<String, Map<String, Double>> series) {}

  private static final List<Chart> ALL =
      List.of(
          new Chart(
              "latency",
              "allocate",
              "8-byte operations on one host (lower is better)",
              "ns",
              figure -> figure.bytes() == Long.BYTES ? figure.row() : "",
              List.of("put", "get", "fetchAdd"),
              List.of("ours ns", "C ns", "mpi.Win ns", "bare C ns")),
          new Chart(
              "ring",
              "ring goodput",
              "Ring goodput beside C's messages (higher is better)",
              "GiB/s",
              Figure::size,
              List.of(),
              List.of("safe GiB/s", "C GiB/s")),
          new Chart(
              "bandwidth",
              "one-sided",
              "One-sided bandwidth (higher is better)",
              "GiB/s",
              Figure::row,
              List.of("pass round the ring", "both directions", "send and receive", "all to all"),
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
      Bars bars = read(chart, folder);
      String file = folder.resolve(chart.name() + ".png").toString();
      BitmapEncoder.saveBitmap(plot(chart, bars), file, BitmapEncoder.BitmapFormat.PNG);
      System.out.println("wrote " + file);
    }
  }

  /** What {@link #draw} would show in {@code NAME.png}. */
  public static Bars read(String name, Path folder) {
    return read(ALL.stream().filter(it -> it.name().equals(name)).findAny().orElseThrow(), folder);
  }

  private static Bars read(Chart chart, Path folder) {
    Path file = folder.resolve(chart.name() + ".csv");
    List<Figure> figures = new ArrayList<>();
    Map<String, Long> lines = new HashMap<>();
    for (FigureFile.Entry entry : FigureFile.read(file)) {
      Figure figure = entry.figure();
      String label = chart.label().apply(figure);
      if (figure.table().equals(chart.table())
          && chart.columns().contains(figure.column())
          && !label.isEmpty()) {
        String bar = figure.column() + " of " + label;
        Long earlier = lines.put(bar, entry.line());
        if (earlier != null) {
          throw FigureFile.refusal(
              file, entry.line(), "line " + earlier + " already has the bar for " + bar);
        }
        figures.add(figure);
      }
    }
    if (figures.isEmpty()) {
      throw new Refusal(
          "%s has nothing to draw: that takes the table '%s' and one of the measures %s"
              .formatted(file, chart.table(), chart.columns()));
    }
    Map<String, Map<String, Double>> series = new LinkedHashMap<>();
    for (String column : chart.columns()) {
      for (Figure figure : figures) {
        if (figure.column().equals(column)) {
          series
              .computeIfAbsent(chart.legend(column), _ -> new HashMap<>())
              .put(chart.label().apply(figure), figure.value());
        }
      }
    }
    return new Bars(
        figures.stream().sorted(chart.order()).map(chart.label()).distinct().toList(), series);
  }

  private static CategoryChart plot(Chart chart, Bars bars) {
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
    // XChart pairs the series by position, so each gets every label. NaN leaves a gap.
    bars.series()
        .forEach(
            (name, values) ->
                plot.addSeries(
                    name,
                    bars.labels(),
                    bars.labels().stream()
                        .map(it -> values.getOrDefault(it, Double.NaN))
                        .toList()));
    return plot;
  }
}
