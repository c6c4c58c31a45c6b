package io.mpirma.examples.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;

/**
 * One measured number: a cell of a printed table, and a line of the CSV file.
 *
 * @param table the table's title
 * @param row the case
 * @param bytes the size of one transfer; 0 where there is none
 * @param column what was measured, with its unit
 * @param value the number
 */
public record Figure(String table, String row, long bytes, String column, double value) {
  static final String CSV_HEADER = "table,case,bytes,measure,value";

  /** No label holds a quotation mark, so quoting each is all that CSV asks. */
  String csv() {
    return "\"%s\",\"%s\",%s,\"%s\",%s".formatted(table, row, bytes, column, rounded(5));
  }

  String rounded(int digits) {
    return rounded(value, digits);
  }

  static String rounded(double value, int digits) {
    if (!Double.isFinite(value)) {
      return Double.toString(value);
    }
    int kept = Math.max(digits, Long.toString((long) value).length());
    return new BigDecimal(value).round(new MathContext(kept)).toPlainString();
  }

  public String size() {
    List<String> units = List.of("B", "KiB", "MiB", "GiB");
    int unit = Math.min(Long.numberOfTrailingZeros(bytes) / 10, units.size() - 1);
    return bytes == 0 ? "" : (bytes >> (10 * unit)) + " " + units.get(unit);
  }
}
