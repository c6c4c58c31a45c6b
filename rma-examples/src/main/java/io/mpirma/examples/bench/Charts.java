package io.mpirma.examples.bench;

import io.mpirma.examples.Refusal;
import java.awt.Color;
import java.awt.Font;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.knowm.xchart.AnnotationLine;
import org.knowm.xchart.AnnotationText;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.CategoryChart;
import org.knowm.xchart.CategoryChartBuilder;
import org.knowm.xchart.style.CategoryStyler;
import org.knowm.xchart.style.Styler;

/**
 * Draws the charts of the docs from the benchmarks' CSV files. Every bar is a ratio, as the tables
 * give it. Bars of the contenders' own medians could say the opposite: those may come from
 * different rounds, between which the machine's speed drifts, while a ratio is taken within one.
 */
public final class Charts {
  /** One column of one table, and its name in the legend. */
  private record Series(String table, String column, String legend) {
    boolean has(Figure figure) {
      return figure.table().equals(table) && figure.column().equals(column);
    }

    @Override
    public String toString() {
      return "the measure '" + column + "' of the table '" + table + "'";
    }
  }

  /**
   * Each chart has the name of its CSV file. Its groups of bars come by size, and then in the order
   * of {@code cases}.
   */
  private record Chart(
      String name,
      String title,
      String unit,
      Function<Figure, String> label,
      List<String> cases,
      List<Series> series) {
    Comparator<Figure> order() {
      return Comparator.comparingLong(Figure::bytes)
          .thenComparingInt(it -> cases.contains(it.row()) ? cases.indexOf(it.row()) : cases.size())
          .thenComparing(Figure::row);
    }
  }

  /**
   * What a chart shows.
   *
   * @param labels the groups of bars, from left to right
   * @param series for each name in the legend, its values by label; some may be missing
   * @param machines what the bars were measured on, as far as the file says
   */
  public record Bars(
      List<String> labels, Map<String, Map<String, Double>> series, Set<String> machines) {}

  private static final List<Chart> ALL =
      List.of(
          new Chart(
              "latency",
              "8-byte operations on one host (below 1, mpi-rma is faster)",
              "mpi-rma's time / the other's",
              figure -> figure.bytes() == Long.BYTES ? figure.row() : "",
              List.of("put", "get", "fetchAdd"),
              List.of(
                  new Series("allocate", "time/C", "against MPI in C"),
                  new Series("allocate", "time/bare C", "against a C pointer"),
                  new Series("allocate", "time/mpi.Win", "against mpi.Win"))),
          new Chart(
              "ring",
              "Ring goodput (above 1, mpi-rma is faster)",
              "rate / that of C's messages",
              Figure::size,
              List.of(),
              List.of(new Series("ring goodput", "goodput/C", "safe ring"))),
          new Chart(
              "bandwidth",
              "Large transfers (above 1, mpi-rma is faster)",
              "rate / C's",
              Figure::row,
              List.of("pass round the ring", "both directions", "send and receive", "all to all"),
              List.of(
                  new Series("one-sided", "rate/C", "window"),
                  new Series("two-sided", "rate/C", "engine"))));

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
    List<FigureFile.Entry> entries = FigureFile.read(file);
    Set<String> machines = new TreeSet<>();
    List<Figure> figures = new ArrayList<>();
    Map<String, Map<String, Double>> series = new LinkedHashMap<>();
    for (Series one : chart.series()) {
      Map<String, Long> lines = new HashMap<>();
      for (FigureFile.Entry entry : entries) {
        Figure figure = entry.figure();
        String label = chart.label().apply(figure);
        if (one.has(figure) && !label.isEmpty()) {
          Long earlier = lines.put(label, entry.line());
          if (earlier != null) {
            throw FigureFile.refusal(
                file,
                entry.line(),
                "line " + earlier + " already has the bar for " + one.column() + " of " + label);
          }
          figures.add(figure);
          machines.add(entry.machine());
          series.computeIfAbsent(one.legend(), _ -> new HashMap<>()).put(label, figure.value());
        }
      }
    }
    if (figures.isEmpty()) {
      throw new Refusal(file + " has nothing to draw: that takes one of " + chart.series());
    }
    machines.remove("");
    return new Bars(
        figures.stream().sorted(chart.order()).map(chart.label()).distinct().toList(),
        series,
        machines);
  }

  /** The axis includes 1, and is logarithmic where a bar would otherwise vanish. */
  private static void scale(CategoryStyler style, Bars bars) {
    DoubleSummaryStatistics all =
        bars.series().values().stream()
            .flatMap(it -> it.values().stream())
            .mapToDouble(Double::doubleValue)
            .summaryStatistics();
    boolean wide = all.getMin() > 0 && all.getMax() > 30 * all.getMin();
    style.setYAxisLogarithmic(wide);
    style.setYAxisMin(wide ? Math.pow(10, Math.floor(Math.log10(all.getMin() / 2))) : 0.0);
    style.setYAxisMax((wide ? 2 : 1.15) * Math.max(1, all.getMax())); // Room for the values.
  }

  /**
   * Writes each value above its bar. XChart's own labels go inside, and a short bar has no room.
   */
  private static void addValues(CategoryChart plot, Bars bars) {
    CategoryStyler style = plot.getStyler();
    style.setAnnotationTextFont(style.getAxisTickLabelsFont());
    double width = style.getAvailableSpaceFill() / bars.series().size();
    // The bars of group i are centred between x = i and x = i + 1.
    double middle = (1 - style.getAvailableSpaceFill() + width) / 2;
    for (Map<String, Double> values : bars.series().values()) {
      for (Map.Entry<String, Double> bar : values.entrySet()) {
        double x = bars.labels().indexOf(bar.getKey()) + middle;
        double top = Math.max(0, bar.getValue());
        boolean crossesTheLine = top < 1 && above(above(top, style), style) > 1;
        double y = above(crossesTheLine ? 1 : top, style);
        plot.addAnnotation(new AnnotationText(Figure.rounded(bar.getValue(), 2), x, y, false));
      }
      middle += width;
    }
  }

  /** The value that is drawn about half a line of text higher. */
  private static double above(double value, CategoryStyler style) {
    double share = 0.04;
    return style.isYAxisLogarithmic()
        ? value * Math.pow(style.getYAxisMax() / style.getYAxisMin(), share)
        : value + share * style.getYAxisMax();
  }

  private static CategoryChart plot(Chart chart, Bars bars) {
    CategoryChart plot =
        new CategoryChartBuilder()
            .width(760)
            .height(360)
            .title(chart.title())
            .yAxisTitle(chart.unit())
            .xAxisTitle(String.join("; ", bars.machines()))
            .build();
    CategoryStyler style = plot.getStyler();
    style.setChartBackgroundColor(Color.WHITE);
    style.setLegendPosition(Styler.LegendPosition.OutsideS);
    style.setLegendLayout(Styler.LegendLayout.Horizontal);
    style.setLegendBorderColor(Color.WHITE);
    style.setPlotGridVerticalLinesVisible(false);
    style.setAxisTitleFont(style.getAxisTitleFont().deriveFont(Font.PLAIN));
    scale(style, bars);
    style.setSeriesColors(
        new Color[] {new Color(0x0072b2), new Color(0xe69f00), new Color(0x999999)});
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
    style.setAnnotationLineColor(Color.BLACK);
    plot.addAnnotation(new AnnotationLine(1, false, false));
    addValues(plot, bars);
    return plot;
  }
}
