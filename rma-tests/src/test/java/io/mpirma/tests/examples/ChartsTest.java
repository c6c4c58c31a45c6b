package io.mpirma.tests.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.Charts;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the charts make of their files. Nothing is drawn, so no font is needed. */
class ChartsTest {
  private static final String HEADER = "table,case,bytes,measure,value\n";

  @TempDir Path folder;

  private static String released(String file) throws IOException {
    return Files.readString(Setup.ROOT.resolve("rma-tests/src/test/resources/figures/" + file));
  }

  private Charts.Bars chart(String name, String text, Charset charset) throws IOException {
    Files.writeString(folder.resolve(name + ".csv"), text, charset);
    return Charts.read(name, folder);
  }

  @ParameterizedTest
  @CsvSource({
    "0.1.1, ring", "0.1.1, latency", "0.1.1, bandwidth",
    "0.2.0, ring", "0.2.0, latency", "0.2.0, bandwidth"
  })
  void sortedLinesGiveTheSameChart(String release, String name) throws IOException {
    String text = released(release + "/" + name + ".csv");
    Charts.Bars expected = chart(name, text, UTF_8);
    String body = text.lines().skip(1).sorted().collect(joining("\n"));
    assertThat(chart(name, HEADER + body, UTF_8)).isEqualTo(expected);
    assertThat(chart(name, body + "\n" + HEADER, UTF_8)).isEqualTo(expected);
  }

  static Stream<Arguments> savedBySpreadsheets() throws IOException {
    String text = released("0.2.0/ring.csv");
    String bare = text.replace("\"", "");
    String tabs = bare.replace(',', '\t');
    return Stream.of(
        argumentSet("BOM and CRLF", "\uFEFF" + bare.replace("\n", "\r\n"), UTF_8),
        argumentSet("semicolons", text.replace(',', ';'), UTF_8),
        argumentSet("decimal commas", bare.replace(',', ';').replace('.', ','), UTF_8),
        argumentSet(
            "quoted decimal commas", text.replaceAll("(\\d+)\\.(\\d+)", "\"$1,$2\""), UTF_8),
        argumentSet("sizes with decimals", text.replaceAll(",(\\d+),", ",$1.0,"), UTF_8),
        argumentSet(
            "sizes with decimal commas",
            bare.replaceAll(",(\\d+),", ",$1.000,").replace(',', ';').replace('.', ','),
            UTF_8),
        argumentSet("tabs", tabs, UTF_8),
        argumentSet("UTF-16", "\uFEFF" + tabs, UTF_16LE),
        argumentSet("empty rows", text.replace("\n", "\n,,,,\n\n"), UTF_8),
        argumentSet("a title", "Durchsatz für Ringe; März,,,,\n\n" + text, ISO_8859_1),
        argumentSet("columns moved", text.replaceAll("(?m)^(.*),(.*)$", "$2,$1"), UTF_8),
        argumentSet(
            "notes", text.replace(HEADER, "Table, Case,Bytes,Measure,Value,Note\n"), UTF_8));
  }

  @ParameterizedTest
  @MethodSource("savedBySpreadsheets")
  void aSpreadsheetsFileGivesTheSameChart(String text, Charset charset) throws IOException {
    assertThat(chart("ring", text, charset))
        .isEqualTo(chart("ring", released("0.2.0/ring.csv"), UTF_8));
  }

  static Stream<Arguments> faults() {
    String start = "ring goodput,stream,64,goodput/C,";
    String other = "ring goodput,stream,512,goodput/C,";
    return Stream.of(
        argumentSet("empty", "", "line 1: no line is the header"),
        argumentSet("no header", start + "1\n", "line 1: no line is the header"),
        argumentSet(
            "no column", "Ring\ntable,case,bytes,measure\n", "line 2: the header lacks value"),
        argumentSet("column twice", "value," + HEADER, "line 1: the header has value twice"),
        argumentSet("NaN", HEADER + "\n" + start + "NaN", "line 3: the value 'NaN' is not"),
        argumentSet("NaN above", start + "NaN\n" + HEADER, "line 1: the value 'NaN' is not"),
        argumentSet("infinite", HEADER + start + "1e999", "line 2: the value '1e999' is not"),
        argumentSet("short", HEADER + "ring goodput,stream,64", "line 2: it has no measure"),
        argumentSet("split", HEADER + start + "1,5", "line 2: '5' is in a column without a name"),
        argumentSet("size", HEADER + "a,b,1.3E+07,c,1", "line 2: the bytes '1.3E+07' are not"),
        argumentSet("half a byte", HEADER + "a,b,64.5,c,1", "line 2: the bytes '64.5' are not"),
        argumentSet(
            "thousands of bytes",
            HEADER.replace(',', ';') + "a;b;64.000;c;1,5",
            "line 2: the bytes '64.000' are not"),
        argumentSet("thousands", HEADER + start + "\"1,500\"", "line 2: the comma in '1,500'"),
        argumentSet(
            "both marks",
            (HEADER + start + "1.500\n" + other).replace(',', ';') + "1,5",
            "line 3: the comma in '1,5'"),
        argumentSet(
            "twice", HEADER + start + "1\n" + start + "2", "line 3: line 2 already has the bar"));
  }

  @ParameterizedTest
  @MethodSource("faults")
  void aFaultIsNamedWithItsFileAndLine(String text, String message) {
    assertThatThrownBy(() -> chart("ring", text, UTF_8))
        .isInstanceOf(Refusal.class)
        .hasMessageStartingWith(folder.resolve("ring.csv") + ", " + message);
  }

  @Test
  void barsAreMatchedByNameWhenOneIsMissing() throws IOException {
    String text =
        """
        two-sided,all to all,8,rate/C,3
        one-sided,both directions,8,rate/C,1
        one-sided,all to all,8,rate/C,2
        """;
    assertThat(chart("bandwidth", HEADER + text, UTF_8))
        .isEqualTo(
            new Charts.Bars(
                List.of("both directions", "all to all"),
                Map.of(
                    "window", Map.of("both directions", 1.0, "all to all", 2.0),
                    "engine", Map.of("all to all", 3.0)),
                Set.of()));
  }

  @Test
  void aChartNamesTheMachinesOfItsBars() throws IOException {
    String text =
        """
        table,case,bytes,measure,value,machine
        ring goodput,stream,64,goodput/C,1,"A, 2 cores"
        ring goodput,stream,128,goodput/C,1,B
        ring goodput,stream,256,goodput/C,1
        not drawn,stream,64,goodput/C,1,C
        """;
    assertThat(chart("ring", text, UTF_8).machines()).containsExactly("A, 2 cores", "B");
  }

  @ParameterizedTest
  @ValueSource(strings = {"latency", "ring", "bandwidth"})
  void everyBarIsACellOfTheTableAboveItsChart(String name) throws IOException {
    String doc = Files.readString(Setup.ROOT.resolve("docs/performance.md"));
    String above = doc.substring(0, doc.indexOf("(figures/" + name + ".png)"));
    List<String> rows = above.substring(above.lastIndexOf("|---")).lines().toList();
    Charts.Bars bars = Charts.read(name, Setup.ROOT.resolve("docs/figures"));
    for (String label : bars.labels()) {
      String row =
          rows.stream()
              .filter(it -> it.matches("(?i)\\| " + label + "(, 8 B)? \\|.*"))
              .findAny()
              .orElseThrow();
      List<BigDecimal> cells =
          Pattern.compile("\\| (\\d+\\.\\d+)")
              .matcher(row)
              .results()
              .map(it -> new BigDecimal(it.group(1)))
              .toList();
      bars.series()
          .forEach(
              (series, values) ->
                  assertThat(cells)
                      .as("%s at %s, which is %s", series, label, values.get(label))
                      .anyMatch(
                          cell ->
                              Math.abs(cell.doubleValue() - values.get(label))
                                  <= 0.51 * cell.ulp().doubleValue()));
    }
  }
}
