package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each program checks itself against a serial computation. */
class ProgramTest {
  private static final String RIGHT = "equal to the serial result";

  @Test
  @Tag(Setup.LONG)
  void eachIsRightOverANetwork() throws IOException {
    matchTheSerialResult("tcp", 3);
    passTheirOwnChecks("tcp", 3);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  @Tag(Setup.EXHAUSTIVE)
  void eachIsRightInSharedMemory(int ranks) throws IOException {
    matchTheSerialResult("default", ranks);
    passTheirOwnChecks("default", ranks);
  }

  private static void matchTheSerialResult(String setup, int ranks) throws IOException {
    Path png = Scratch.file("png");
    assertThat(
            Job.of(ranks)
                .on(setup)
                .example("mandelbrot", "--size=101", "--output=" + png)
                .assertSuccess()
                .out())
        .contains(RIGHT, "static", "dynamic", "tiles per rank");
    BufferedImage picture = ImageIO.read(png.toFile());
    assertThat(picture.getRGB(70, 82) & 0xffffff).as("inside the set").isZero();
    assertThat(picture.getRGB(0, 0) & 0xffffff).as("outside it").isNotZero();
    assertThat(
            Job.of(ranks)
                .on(setup)
                .example("histogram", "--bins=11", "--samples=120001")
                .assertSuccess()
                .out())
        .contains(RIGHT);
    assertThat(
            Job.of(ranks).on(setup).example("heat", "--size=7", "--steps=20").assertSuccess().out())
        .contains(RIGHT);
    assertThat(Job.of(ranks).on(setup).example("cg", "--size=13").assertSuccess().out())
        .contains(RIGHT);
  }

  private static void passTheirOwnChecks(String setup, int ranks) {
    assertThat(Job.of(ranks).on(setup).example("gups", "--scale=16").assertSuccess().out())
        .contains("262,144 updates", ": 0 errors");
    assertThat(Job.of(ranks).on(setup).example("kmers", "--reads=5000").assertSuccess().out())
        .containsPattern("the most frequent is [ACGT]{21}, \\d\\d+ times: equal to");
    assertThat(Job.of(ranks).on(setup).example("bfs", "--scale=11").assertSuccess().out())
        .containsPattern("reached 1,\\d+ of 2,048 .* is valid");
    assertThat(Job.of(ranks).on(setup).example("sort", "--count=100003").assertSuccess().out())
        .contains("100,003 longs", "in order, and the same numbers");
  }

  @Test
  @Tag(Setup.LONG)
  void wordsAreCountedWhereverTheRanksCutTheText() throws IOException {
    // With a byte order mark, Windows' line ends, and both forms of an accent.
    Path text =
        Files.writeString(
            Scratch.file("txt"), "\uFEFFCaf\u00e9, tea\r\ncafe\u0301 CAF\u00c9!\r\n".repeat(101));
    assertThat(
            Job.of(3).example("words", "" + text, "" + Scratch.file("empty")).assertSuccess().out())
        .contains(RIGHT, "303 caf", "101 tea");
    Files.writeString(text, "tea", StandardCharsets.UTF_16);
    Job.of(2).example("words", "" + text).assertFailure("is not UTF-8");
  }

  @Test
  @Tag(Setup.LONG)
  void aSweepMatchesTheSerialResult() {
    assertThat(Job.of(2).example("sweep", "--tasks=20").assertSuccess().out()).contains(RIGHT);
  }

  @Test
  void heatOnADeviceMatchesTheSerialResult() {
    assumeTrue(Setup.isAll(), "needs OpenCL, which scripts/test --ci installs");
    assertThat(
            Job.of(3).example("heat", "--device", "--size=31", "--steps=20").assertSuccess().out())
        .contains(RIGHT, "rank 2 uses");
  }

  @Test
  @Tag(Setup.LONG)
  void withNoOpenClDeviceTheMessageSaysWhatToInstall() {
    Job.of(1)
        .environment("OCL_ICD_VENDORS", "/nowhere")
        .example("heat", "--device")
        .assertFailure("pocl-opencl-icd");
  }

  @Test
  @Tag(Setup.LONG)
  void aScaleBeyondTheHeapIsRefused() {
    Job.of(1).example("bfs", "--scale=40").assertFailure("--scale runs from 1 to");
  }

  @Test
  @Tag(Setup.LONG)
  void heatGoesOnFromACheckpointOnAnotherNumberOfRanks() throws IOException {
    Path folder = Files.createTempDirectory(Scratch.FOLDER, "heat");
    assertThat(heat(2, 5, folder.resolve("twice.npy"))).contains(RIGHT).doesNotContain("going on");
    assertThat(heat(3, 4, folder.resolve("twice.npy"))).contains(RIGHT, "going on from");
    assertThat(heat(1, 9, folder.resolve("once.npy"))).contains(RIGHT);
    assertThat(folder.resolve("twice.npy")).hasSameBinaryContentAs(folder.resolve("once.npy"));
  }

  private static String heat(int ranks, int steps, Path checkpoint) {
    return Job.of(ranks)
        .example("heat", "--size=11", "--steps=" + steps, "--checkpoint=" + checkpoint)
        .assertSuccess()
        .out();
  }

  /** On 5 ranks the blocks are uneven, and a level is gathered while it is still large. */
  @Test
  @Tag(Setup.LONG)
  void multigridHasTheSameResidualsOnAnyNumberOfRanks() {
    List<String> alone = residuals(Job.of(1));
    assertThat(alone).hasSizeBetween(5, 15);
    assertThat(residuals(Job.of(5))).isEqualTo(alone);
  }

  private static List<String> residuals(Job job) {
    String out = job.example("multigrid", "--size=16").assertSuccess().out();
    assertThat(out).contains("equal to the known solution");
    return out.lines().filter(line -> line.startsWith("cycle")).toList();
  }

  @Test
  @Tag(Setup.LONG)
  void particlesMatchTheSerialResult() {
    assertThat(
            Job.of(4)
                .example("particles", "--size=9", "--count=500", "--steps=12")
                .assertSuccess()
                .out())
        .contains(RIGHT)
        .containsPattern("[1-9][0-9,]* changes of owner");
  }

  @Test
  void gemmMatchesTheSerialResult() {
    assertThat(Job.of(3).on("tcp").example("gemm", "--size=37", "--tile=8").assertSuccess().out())
        .contains(RIGHT);
  }
}
