package io.mpirma.tests.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.FakeCuda;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the library and the stand-in to NVIDIA's {@code cuda.h}. */
class CudaHeaderTest {
  private static final Path FOLDER =
      Setup.ROOT.resolve("rma-core/src/main/java/io/mpirma/internal/device");
  private static final Path CUDA = FOLDER.resolve("Cuda.java");
  private static final Path CONTEXT = FOLDER.resolve("CudaContext.java");
  private static final String DEFINITION = "(?m)^CUresult (cu\\w+)\\(";

  private static List<String> find(String regex, Path file) throws IOException {
    List<String> found =
        Pattern.compile(regex)
            .matcher(Files.readString(file))
            .results()
            .map(it -> it.group(1))
            .toList();
    assertThat(found).isNotEmpty();
    return found;
  }

  @Test
  void theStandInHasEveryFunctionThatTheLibraryCalls() throws IOException {
    for (Path file : List.of(CUDA, CONTEXT)) {
      assertThat(find(DEFINITION, FakeCuda.SOURCE)).containsAll(find("\"(cu[A-Z]\\w+)\"", file));
    }
  }

  @Test
  void everySignatureNameAndConstantIsWhatTheHeaderSays() throws IOException {
    Path header = Setup.conda("cuda/targets/x86_64-linux/include/cuda.h");
    // A definition that differs from its declaration does not compile.
    StringBuilder program =
        new StringBuilder(
            """
            #define _GNU_SOURCE
            #include "%s"
            #include "%s"
            #define TEXT(name) #name
            #define EXPANDED(name) TEXT(name)
            """
                .formatted(header, FakeCuda.SOURCE));
    for (String name : find(DEFINITION, FakeCuda.SOURCE)) {
      program.append(
          "_Static_assert(sizeof EXPANDED(%s) == sizeof \"%s\", \"%s is an old ABI\");\n"
              .formatted(name, name, name));
    }
    for (Path file : List.of(CUDA, CONTEXT, FakeCuda.SOURCE)) {
      for (String constant : find("\\b(CU(?:DA)?_\\w+ = \\w+)", file)) {
        program.append(
            "_Static_assert(%s, \"%s\");\n".formatted(constant.replace("=", "=="), constant));
      }
    }
    Path source = Files.writeString(Scratch.file("c"), program);
    Run.of("cc", "-fsyntax-only", "-Werror=missing-prototypes", source.toString()).assertSuccess();
  }
}
