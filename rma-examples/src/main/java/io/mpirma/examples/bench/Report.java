package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Prints a benchmark's tables and writes its CSV file, on rank 0. */
public final class Report {
  private final boolean speaks;
  private final boolean terminal;
  private final @Nullable Path csv;
  private final String machine;
  private final List<Figure> figures = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private String title = "";
  private int printed;

  /** Collective. Refuses a file that cannot be written before the time is spent. */
  Report(Mpi mpi, @Nullable Path csv) {
    Communicator world = mpi.world();
    this.speaks = world.rank() == 0;
    this.terminal = speaks && Terminal.isWatched();
    this.csv = csv;
    Outputs.requireWritable(world, csv);
    this.machine = Hosts.describe(mpi);
    if (speaks) {
      System.out.println(machine + "; C too runs under MPI_THREAD_MULTIPLE");
    }
  }

  /** Prints the table so far, and starts another. */
  void table(String name, String... explanation) {
    flush();
    title = name;
    notes.addAll(List.of(explanation));
  }

  Row row(String name, long bytes) {
    return new Row(name, bytes);
  }

  /** One line of the current table. */
  final class Row {
    private final String name;
    private final long bytes;

    private Row(String name, long bytes) {
      this.name = name;
      this.bytes = bytes;
    }

    Row set(String column, double value) {
      figures.add(new Figure(title, name, bytes, column, value));
      return this;
    }
  }

  void say(String line) {
    flush();
    if (speaks) {
      System.out.println(line);
    }
  }

  void progress(String text) {
    if (terminal) {
      System.out.print("\r\033[K" + text);
      System.out.flush();
    }
  }

  public void finish() {
    flush();
    Path file = csv;
    if (speaks && file != null) {
      try {
        Files.write(
            file,
            Stream.concat(
                    Stream.of(Figure.CSV_HEADER + "," + FigureFile.MACHINE),
                    figures.stream().map(it -> it.csv() + ",\"" + machine.replace('"', '\'') + '"'))
                .toList());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private void flush() {
    progress("");
    if (speaks && printed < figures.size()) {
      System.out.println();
      System.out.println(title);
      notes.forEach(note -> System.out.println("  " + note));
      align(grid(figures.subList(printed, figures.size()))).forEach(System.out::println);
    }
    printed = figures.size();
    notes.clear();
  }

  private static List<String[]> grid(List<Figure> table) {
    List<String> columns =
        Stream.concat(Stream.of("case", "size"), table.stream().map(Figure::column))
            .distinct()
            .toList();
    Map<String, String[]> rows = new LinkedHashMap<>();
    rows.put("", columns.toArray(String[]::new));
    for (Figure figure : table) {
      String[] row =
          rows.computeIfAbsent(
              figure.row() + "/" + figure.bytes(),
              _ -> columns.stream().map(_ -> "").toArray(String[]::new));
      row[0] = figure.row();
      row[1] = figure.size();
      row[columns.indexOf(figure.column())] = figure.rounded(3);
    }
    return List.copyOf(rows.values());
  }

  private static List<String> align(List<String[]> rows) {
    int[] widths = new int[rows.getFirst().length];
    Arrays.setAll(widths, i -> rows.stream().mapToInt(row -> row[i].length()).max().orElse(0));
    List<String> lines = new ArrayList<>();
    for (String[] row : rows) {
      StringBuilder line = new StringBuilder(row[0]).repeat(' ', widths[0] - row[0].length());
      for (int i = 1; i < row.length; i++) {
        line.repeat(' ', 2 + widths[i] - row[i].length()).append(row[i]);
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines;
  }
}
