package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.examples.cli.Size;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each benchmark runs, passes its own checks of the data, and reports. Nothing here is timed. */
class BenchmarkTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "2, latency --sizes=9k, fetchAdd, time/C",
    "2, scaling, INT64, mixed/alone",
    "2, ring --sizes=40k, one way, goodput/C",
    "2, ring --sizes=64 --rewrite, written before each send, median/C",
    "2, overlap --size=1M, 4 at a time, together/sequence",
    "3, bandwidth --size=100k, all to all, rate/memcpy",
    "2, records, shuffle, time/rival",
    "2, global, addTo, rate/fastutil",
    "2, grid, updateGhosts, time/faster",
    "2, late, 10 ms late, lag/C",
    "3, collectives --sizes=40k, allToAll, time/C",
    "2, bandwidth --size=2.5M --device, host to device, rate/baseline",
    "2, pingpong --device, window, median/C"
  })
  @Tag(Setup.EXHAUSTIVE)
  void reportsItsFigures(int ranks, String command, String row, String ratio) throws IOException {
    assumeTrue(Setup.isAll() || !command.contains("--device"), "needs OpenCL: scripts/test --all");
    Path csv = folder.resolve("figures.csv");
    String out =
        Job.of(ranks).example((command + " --quick --csv=" + csv).split(" ")).assertSuccess().out();
    assertThat(out).contains(ranks + " ranks on 1 host", row, ratio).doesNotContain("\033");
    List<String> lines = Files.readAllLines(csv);
    assertThat(lines).startsWith("table,case,bytes,measure,value,machine");
    assertThat(lines)
        .filteredOn(line -> line.contains('"' + ratio + '"'))
        .isNotEmpty()
        .allSatisfy(
            line ->
                assertThat(Double.parseDouble(line.replaceFirst(".*\",(.*),\".*", "$1")))
                    .isPositive()
                    .isFinite())
        .allMatch(line -> line.endsWith(ranks + " ranks on 1 host\""));
  }

  @Test
  @Tag(Setup.LONG)
  void pingPongReportsItsFigures() throws IOException {
    reportsItsFigures(2, "pingpong", "engine", "median/C");
  }

  @Test
  void aFileThatCannotBeWrittenIsRefusedBeforeMeasuring() {
    Job.of(2)
        .example("ring", "--csv=" + folder.resolve("no/such.csv"))
        .assertFailure("cannot write");
  }

  @ParameterizedTest
  @ValueSource(strings = {"docs/figures", "rma-tests/src/test/resources/figures/0.1.1"})
  void chartsAreDrawnFromTheFilesOfEveryRelease(String files) throws IOException {
    assumeTrue(Setup.isAll(), "needs a font, which scripts/test --ci installs");
    List<String> charts = List.of("latency", "ring", "bandwidth");
    for (String chart : charts) {
      Files.copy(Setup.ROOT.resolve(files).resolve(chart + ".csv"), folder.resolve(chart + ".csv"));
    }
    Job.unlaunched().example("charts", folder.toString()).assertSuccess();
    for (String chart : charts) {
      assertThat(ImageIO.read(folder.resolve(chart + ".png").toFile()).getWidth()).isEqualTo(760);
    }
  }

  @ParameterizedTest
  @CsvSource({"4096, 4096", "4k, 4096", "4 KiB, 4096", "12M, 12582912", "1.5kb, 1536", "8 B, 8"})
  void sizesAreReadAsPeopleTypeThem(String text, int bytes) {
    assertThat(new Size().convert(text)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "0", "-4k", "1.5", "2G", "4 kilo", "99999999999999999999"})
  void otherSizesAreRefused(String text) {
    assertThatThrownBy(() -> new Size().convert(text)).hasMessageContaining("is not a size");
  }
}
