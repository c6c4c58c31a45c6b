package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.ffi.Abi;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.EACH_BUILD)
class AbiTest {
  @Test
  void everyConstantIsWhatTheBuildsOwnHeaderSays() throws IOException {
    String abiFile = Scratch.file("abi").toString();
    Ranks.run(1, _ -> Files.writeString(Path.of(abiFile), MpiLibrary.loaded().abi().name()));
    Abi abi = Abi.valueOf(Files.readString(Path.of(abiFile)));
    assertThat(abi == Abi.STANDARD).isEqualTo(Setup.NAME.equals("abi"));

    StringBuilder program =
        new StringBuilder(
            "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main() {\n");
    List<String> expected = new ArrayList<>();
    abi.table()
        .forEach(
            (name, value) -> {
              // An address is checked by its distance from the symbol that the table names.
              boolean address = value.startsWith("&");
              program.append(
                  "printf(\"%s %%ld\\n\", (long) (%s) - (long) %s);\n"
                      .formatted(name, name, address ? value : "0"));
              expected.add(name + " " + (address ? 0 : Long.decode(value)));
            });
    Path source = Files.writeString(Scratch.file("c"), program.append("}\n"));
    Run.Result printed = Run.of(CCompiler.compile(source).toString()).assertSuccess();
    assertThat(printed.out().lines()).containsExactlyElementsOf(expected);
    assertThat(abi.table().keySet()).isEqualTo(Abi.OPEN_MPI.table().keySet());
  }
}
