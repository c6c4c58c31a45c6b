package io.mpirma.examples.bench;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import io.mpirma.examples.Refusal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Reads a benchmark's CSV file, also after a spreadsheet has rearranged and saved it. */
final class FigureFile {
  private static final List<String> COLUMNS = List.of(Figure.CSV_HEADER.split(",", -1));

  /** A file may lack this column. */
  static final String MACHINE = "machine";

  /** A figure, the line that it is on, and what it was measured on; that is empty if unknown. */
  record Entry(long line, Figure figure, String machine) {}

  private record Row(long line, List<String> cells) {
    String cell(int index) {
      return index >= 0 && index < cells.size() ? cells.get(index) : "";
    }

    long filled() {
      return cells.stream().filter(it -> !it.isEmpty()).count();
    }

    List<String> names() {
      return cells.stream().map(it -> it.toLowerCase(Locale.ROOT)).toList();
    }

    boolean isHeader() {
      return COLUMNS.stream().filter(names()::contains).count() > COLUMNS.size() / 2;
    }
  }

  private final Path file;
  private final List<String> names;
  private final List<Row> rows;
  private final boolean decimalCommas;

  private FigureFile(Path file, char separator, Row header, List<Row> all) {
    this.file = file;
    this.names = header.names();
    // Sorting may move the header below figures, so only a short row above it is a title.
    this.rows =
        all.stream()
            .filter(it -> it.filled() > 0 && !it.names().equals(header.names()))
            .filter(it -> it.line() > header.line() || it.filled() >= COLUMNS.size() - 1)
            .toList();
    int value = names.indexOf("value");
    this.decimalCommas =
        hasDecimalCommas(separator, rows.stream().map(it -> it.cell(value)).toList());
  }

  static List<Entry> read(Path file) {
    for (char separator : new char[] {',', ';', '\t'}) {
      List<Row> rows = rows(file, separator);
      for (Row row : rows) {
        if (row.isHeader()) {
          requireColumns(file, row);
          FigureFile figures = new FigureFile(file, separator, row, rows);
          return figures.rows.stream().map(figures::entry).toList();
        }
      }
    }
    throw refusal(file, 1, "no line is the header; begin with " + Figure.CSV_HEADER);
  }

  static Refusal refusal(Path file, long line, String cause) {
    return new Refusal(file + ", line " + line + ": " + cause);
  }

  private static List<Row> rows(Path file, char separator) {
    try (CsvReader<CsvRecord> reader =
        CsvReader.builder()
            .fieldSeparator(separator)
            .detectBomHeader(true)
            .allowExtraFields(true)
            .allowMissingFields(true)
            .allowExtraCharsAfterClosingQuote(true) // The separator may be another.
            .ofCsvRecord(file)) {
      List<Row> rows = new ArrayList<>();
      reader.forEach(
          row ->
              rows.add(
                  new Row(
                      row.getStartingLineNumber(),
                      row.getFields().stream().map(String::strip).toList())));
      return rows;
    } catch (IOException | UncheckedIOException | CsvParseException e) {
      throw new Refusal("cannot read " + file + ": " + e);
    }
  }

  private static void requireColumns(Path file, Row header) {
    List<String> names = header.names();
    for (String column : COLUMNS) {
      if (!names.contains(column)) {
        throw refusal(file, header.line(), "the header lacks " + column);
      } else if (names.indexOf(column) != names.lastIndexOf(column)) {
        throw refusal(file, header.line(), "the header has " + column + " twice");
      }
    }
  }

  /** By itself, 1,500 may be either number. Semicolons, or a value such as 1,5, decide it. */
  private static boolean hasDecimalCommas(char separator, List<String> values) {
    return values.stream().noneMatch(it -> it.contains("."))
        && (separator == ';'
            || values.stream().anyMatch(it -> it.matches("-?\\d+,(\\d{1,2}|\\d{4,})")));
  }

  private Entry entry(Row row) {
    for (int i = 0; i < row.cells().size(); i++) {
      if (!row.cell(i).isEmpty() && (i >= names.size() || names.get(i).isEmpty())) {
        throw refusal(file, row.line(), "'" + row.cell(i) + "' is in a column without a name");
      }
    }
    return new Entry(
        row.line(),
        new Figure(
            text(row, "table"), text(row, "case"), bytes(row), text(row, "measure"), value(row)),
        row.cell(names.indexOf(MACHINE)));
  }

  private String text(Row row, String column) {
    String text = row.cell(names.indexOf(column));
    if (text.isEmpty()) {
      throw refusal(file, row.line(), "it has no " + column);
    }
    return text;
  }

  private long bytes(Row row) {
    String text = text(row, "bytes");
    // Only the values' decimal mark: the other one marks thousands. An exponent hides digits.
    String whole = text.replaceFirst(decimalCommas ? ",0*$" : "\\.0*$", "");
    if (!whole.matches("\\d{1,18}")) {
      throw refusal(
          file, row.line(), "the bytes '" + text + "' are not a whole number in plain digits");
    }
    return Long.parseLong(whole);
  }

  private double value(Row row) {
    String text = text(row, "value");
    if (text.contains(",") && !decimalCommas) {
      throw refusal(
          file,
          row.line(),
          "the comma in '" + text + "' is ambiguous; use one decimal mark and no thousands marks");
    }
    try {
      double value = new BigDecimal(text.replace(',', '.')).doubleValue();
      if (Double.isFinite(value)) {
        return value;
      }
    } catch (NumberFormatException _) {
      // Refused below.
    }
    throw refusal(file, row.line(), "the value '" + text + "' is not a finite number");
  }
}
