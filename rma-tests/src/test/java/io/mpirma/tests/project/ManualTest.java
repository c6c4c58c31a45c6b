package io.mpirma.tests.project;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every Java block of the manual is a whole program, which {@code scripts/run} can launch. */
class ManualTest {
  static List<String> programsOf(String page) throws IOException {
    return Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
        .matcher(Files.readString(Setup.ROOT.resolve(page)))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "docs/windows.md",
        "docs/ring.md",
        "docs/engine.md",
        "docs/collectives.md",
        "docs/records.md",
        "docs/mailboxes.md",
        "docs/global.md",
        "docs/grids.md",
        "docs/device.md"
      })
  @Tag(Setup.EXHAUSTIVE)
  void itsProgramsRunAndPrintWhatTheirCommentSays(String page, @TempDir Path folder)
      throws IOException {
    if (page.equals("docs/device.md")) {
      DevicePath.OPENCL.assumeInstalled();
    } else if (page.equals("docs/grids.md")) {
      assumeTrue(Setup.isAll(), "needs BLAS, which scripts/test --ci installs");
    }
    assertThat(programsOf(page)).isNotEmpty();
    for (String program : programsOf(page)) {
      Path file = Files.writeString(folder.resolve("Hello.java"), program);
      String promised = program.replaceFirst("(?s).*// prints ([^\n]*).*", "$1");
      assertThat(
              Run.of(Setup.ROOT + "/scripts/run", "--ranks", "2", file.toString())
                  .assertSuccess()
                  .out())
          .contains(promised);
    }
  }
}
