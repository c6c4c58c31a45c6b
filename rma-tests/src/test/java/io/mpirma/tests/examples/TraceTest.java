package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceTest {
  /** Rank 2 is late for a barrier, and rank 0 sends to rank 1 in every way. */
  private static final String PROGRAM =
      """
      import io.mpirma.*;
      import io.mpirma.async.*;
      import io.mpirma.global.*;

      void main(String[] args) throws Exception {
        try (Mpi mpi = Mpi.init();
            Communicator reversed = mpi.world().split(0, -mpi.world().rank());
            Window.OfLong window = Window.allocate(reversed, RmaElement.INT64, 125_000);
            GlobalArray.OfLong array = GlobalArray.ofLong(mpi.world(), 3);
            ProgressEngine engine = ProgressEngine.start(mpi.world())) {
          int rank = mpi.world().rank();
          try (var batch = array.batch(Reduction.SUM)) {
            for (int i = 0; rank == 0 && i < 250_000; i++) {
              batch.update(1, 1);
            }
          }
          for (int i = 0; i < 1_000; i++) {
            window.put(0, 0, window.get(0, 1) + window.fetchAdd(0, 2, 1));
          }
          if (rank == 0) {
            Runnable put = () -> window.put(1, 0, new long[125_000]);
            Thread.ofPlatform().name("say \\"\\u00e9\\"\\\\\\n").start(put).join();
            window.get(0, 0, new long[125_000]);
            engine.send(1, 0, new byte[2_000_000]).join();
          } else if (rank == 1) {
            engine.receiveAny(0).join();
          } else {
            Thread.sleep(2_000);
          }
          mpi.world().barrier();
          if (rank == 2 && args.length > 0) {
            throw new IllegalStateException(args[0]);
          }
        }
      }
      """;

  /** In place of the sleep, and as long. */
  private static final String OWN_EVENT =
      """
      @jdk.jfr.Label("Read input")
      class ReadInput extends jdk.jfr.Event {
        String file = "mesh.dat";
        double residual = Double.NaN;
      }
      var event = new ReadInput();
      event.begin();
      long until = System.nanoTime() + 2_000_000_000;
      System.gc();
      Thread.sleep(Duration.ofNanos(until - System.nanoTime()));
      event.commit();
      new ReadInput().commit();
      """;

  @TempDir Path folder;

  private String program() throws IOException {
    return program(PROGRAM);
  }

  private String program(String source) throws IOException {
    return Files.writeString(folder.resolve("Slow.java"), source).toString();
  }

  private static List<JsonObject> read(Path timeline) throws IOException {
    return JsonParser.parseString(Files.readString(timeline))
        .getAsJsonObject()
        .getAsJsonArray("traceEvents")
        .asList()
        .stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }

  private static List<JsonObject> named(List<JsonObject> events, int rank, String name) {
    return events.stream()
        .filter(it -> it.get("pid").getAsInt() == rank && it.get("name").getAsString().equals(name))
        .toList();
  }

  private static double seconds(JsonObject event, String field) {
    return event.get(field).getAsDouble() / 1e6;
  }

  private static void assertShowsRankTwoLate(List<JsonObject> events) {
    JsonObject late = named(events, 2, "barrier()").getFirst();
    JsonObject early = named(events, 0, "barrier()").getFirst();
    assertThat(seconds(late, "ts") - seconds(early, "ts")).isGreaterThan(0.5);
    assertThat(seconds(late, "ts"))
        .isCloseTo(seconds(early, "ts") + seconds(early, "dur"), within(0.3));
    assertThat(named(events, 0, "wait for rank 2"))
        .anyMatch(it -> seconds(it, "dur") > 0.5 && it.toString().contains("barrier()"));
    assertThat(events).filteredOn(it -> it.has("ts")).allMatch(it -> seconds(it, "ts") >= 0);
  }

  private static void assertShowsWhy(List<JsonObject> events, String source) {
    long line = source.lines().takeWhile(it -> !it.contains(".barrier()")).count() + 1;
    assertSoftly(
        softly -> {
          softly
              .assertThat(named(events, 2, "garbage collection").toString())
              .contains("\"cause\":\"System.gc()\"");
          softly
              .assertThat(named(events, 2, "Read input").toString())
              .contains("\"ph\":\"b\"", "\"ph\":\"i\"")
              .contains("\"file\":\"mesh.dat\",\"residual\":\"NaN\"");
          softly
              .assertThat(named(events, 0, "wait for rank 2").toString())
              .contains("\"at\":\"Slow.main, line " + line + "\"")
              .contains("\"rank 0 waited in barrier() for its peers\"")
              .doesNotContain("still waiting");
          // The collections from compiling the program are left out.
          softly
              .assertThat(
                  events.stream()
                      .filter(it -> it.has("ts"))
                      .min(Comparator.comparingDouble(it -> seconds(it, "ts")))
                      .toString())
              .doesNotContain("garbage collection");
          // Perfetto puts the process's number after its name.
          softly
              .assertThat(named(events, 2, "process_name").toString())
              .contains("{\"name\":\"rank\"}");
          softly
              .assertThat(named(events, 2, "process_sort_index").toString())
              .contains("{\"sort_index\":2}");
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aTraceShowsTheSlowRankAndEveryKindOfEvent() throws IOException {
    Path timeline = Files.createDirectory(folder.resolve("50%p, more")).resolve("trace.json");
    String source = PROGRAM.replace("Thread.sleep(2_000);", OWN_EVENT);
    String totals =
        Run.of(
                Setup.ROOT + "/scripts/run",
                "--ranks",
                "3",
                "--trace",
                timeline.toString(),
                program(source))
            .assertSuccess()
            .out();

    List<JsonObject> events = read(timeline);
    assertShowsRankTwoLate(events);
    assertShowsWhy(events, source);
    // 1 MB put, 2 MB sent and 4 MB of updates; the get brings 1 MB from rank 2.
    assertThat(totals)
        .containsPattern("(?m)^ +0 +[\\d.]+ +rank 2 +[\\d.]+  1: 700\\d{4},")
        .containsPattern("(?m)^ +2 .* (?!0\\.000)[\\d.]+  0: 100\\d{4}");
    assertThat(timeline.getParent().toFile().list()).containsExactly("trace.json");

    assertThat(named(events, 0, "put"))
        .singleElement()
        .asString()
        .contains("\"bytes\":1000000,\"peer\":1");
    assertThat(named(events, 0, "fetchAdd")).isEmpty();
    assertThat(named(events, 1, "receive"))
        .hasSize(2)
        .first()
        .asString()
        .contains("\"bytes\":2000000,\"peer\":0");
    assertThat(named(events, 0, "GlobalArray[INT64 x 3]"))
        .first()
        .asString()
        .contains("\"bytes\":4000000");
    assertThat(named(events, 0, "thread_name"))
        .extracting(it -> it.getAsJsonObject("args").get("name").getAsString())
        .contains("say \"é\"\\\n");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void clocksThatDifferByAnHourAreAligned() throws IOException {
    Path recordings = Files.createDirectory(folder.resolve("recordings"));
    Job.of(3)
        .option("-XX:StartFlightRecording:settings=none,filename=" + recordings + "/%p.jfr")
        .java("--enable-native-access=ALL-UNNAMED", "-cp", Setup.EXAMPLES_JAR.toString(), program())
        .assertSuccess();
    Path timeline = folder.resolve("trace.json");
    List<String> command = new ArrayList<>(List.of("timeline", "--output", timeline.toString()));
    try (Stream<Path> files = Files.list(recordings)) {
      for (Path file : files.toList()) {
        // The header's word at 32 is the wall-clock time from which the recording counts.
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
        bytes.putLong(32, bytes.getLong(32) + Duration.ofHours(command.size()).toNanos());
        command.add(Files.write(file, bytes.array()).toString());
      }
    }
    Job.unlaunched().example(command.toArray(String[]::new)).assertSuccess();
    assertShowsRankTwoLate(read(timeline));
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aJobThatFailsKeepsItsStatusAndWhatWasRecorded() throws IOException {
    Path timeline = folder.resolve("trace.json");
    Run.of(Setup.ROOT + "/scripts/run", "--ranks=3", "--trace=" + timeline, program(), "--trace")
        .assertFailure("IllegalStateException: --trace");
    assertThat(named(read(timeline), 2, "barrier()")).hasSize(1);
  }

  @Test
  void aTraceThatCannotBeWrittenIsRefusedAtOnce() {
    Run.of(Setup.ROOT + "/scripts/run", "--trace", "counter")
        .assertFailure("needs the file to write");
    Run.of(Setup.ROOT + "/scripts/run", "--trace", folder + "/no/trace.json", "counter")
        .assertFailure("cannot write");
    Run.Result refused =
        Run.of(Setup.ROOT + "/scripts/run", "--trace", folder + "/trace.jfr", "counter");
    assertThat(refused.out()).as("the output of a job whose trace is then lost").isEmpty();
    refused.assertFailure("--trace writes JSON");
    Job.unlaunched()
        .example("timeline", "missing.jfr")
        .assertFailure("missing.jfr", "no recording");
  }

  @Test
  void aTimelineIsNeverWrittenOverARecording() throws IOException {
    Path renamed = folder.resolve("rank0");
    try (Recording recording = new Recording()) {
      recording.start();
      recording.dump(renamed);
    }
    Path ofARunningRank = Files.createFile(folder.resolve("rank1.jfr"));
    for (Path output : List.of(renamed, ofARunningRank)) {
      byte[] before = Files.readAllBytes(output);
      Job.unlaunched()
          .example("timeline", "--output", output.toString(), renamed.toString())
          .assertFailure("--output names the JSON file to write, and " + output);
      assertThat(output).hasBinaryContent(before);
    }
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aRecordingThatStartsLateSeesCodeThatWasCompiledWithout() throws IOException {
    String late =
        """
        import io.mpirma.*;
        import jdk.jfr.Recording;
        import jdk.jfr.consumer.RecordingFile;

        void puts(Window.OfLong window, int times) {
          long[] values = new long[8];
          for (int i = 0; i < times; i++) {
            window.put(0, 0, values);
          }
        }

        void main(String[] args) throws Exception {
          try (Mpi mpi = Mpi.init();
              Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 8)) {
            for (int i = 0; i < 20_000; i++) {
              puts(window, 1_000);
            }
            try (Recording recording = new Recording()) {
              recording.start();
              puts(window, 7);
              recording.dump(Path.of(args[0]));
            }
          }
          IO.println("events: " + RecordingFile.readAllEvents(Path.of(args[0])).size());
        }
        """;
    Run.Result run =
        Job.of(1)
            .java(
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                Setup.ROOT + "/rma-core/target/classes",
                Files.writeString(folder.resolve("Late.java"), late).toString(),
                folder.resolve("late.jfr").toString());
    assertThat(run.assertSuccess().out()).containsPattern("(?m)^events: 7$");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void theLibraryNeedsNoFlightRecorder() throws IOException {
    Job.of(3)
        .java(
            "--limit-modules",
            "java.base,jdk.compiler,jdk.zipfs",
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            Setup.ROOT + "/rma-core/target/classes",
            program())
        .assertSuccess();
  }
}
