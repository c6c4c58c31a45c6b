package io.mpirma.examples.trace;

import com.google.gson.stream.JsonWriter;
import io.mpirma.examples.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;

/** Merges the flight recordings of a job's ranks into one file that Perfetto opens. */
public final class Timeline {
  /** Perfetto drops what begins before 0, and a rank may have begun to wait before the first. */
  private record Aligned(RankRecording recording, Instant origin) {
    Duration lead() throws IOException {
      LongSummaryStatistics starts = new LongSummaryStatistics();
      recording.forEach(
          (_, event) -> starts.accept(origin.until(event.getStartTime(), ChronoUnit.NANOS)));
      return Duration.ofNanos(-starts.getMin());
    }
  }

  private static final byte[] RECORDING_MAGIC = {'F', 'L', 'R', 0};

  private Timeline() {}

  @SuppressWarnings("required.method.not.called") // The writer's methods return the writer itself.
  public static void merge(List<Path> files, Path target) throws IOException {
    if (isRecording(target)) {
      throw new Refusal(
          "--output names the JSON file to write, and %s is for a recording. Try: timeline --output trace.json *.jfr"
              .formatted(target));
    }
    List<RankRecording> recordings = open(files);
    ReferenceClock clock = new ReferenceClock(recordings.getFirst());
    List<Aligned> ranks = new ArrayList<>();
    List<Duration> leads = new ArrayList<>();
    for (RankRecording recording : recordings) {
      ranks.add(new Aligned(recording, clock.originOn(recording)));
      leads.add(ranks.getLast().lead());
    }
    Totals totals = new Totals();
    try (Writer text = Files.newBufferedWriter(target);
        JsonWriter json = new JsonWriter(text)) {
      json.beginObject().name("traceEvents").beginArray();
      for (Aligned each : ranks) {
        int rank = each.recording().rank();
        TraceEvents events =
            new TraceEvents(json, rank, each.origin().minus(Collections.max(leads)));
        each.recording()
            .forEach(
                (kind, event) -> {
                  events.write(kind, event);
                  totals.add(rank, kind, event);
                });
      }
      json.endArray().endObject();
    }
    totals.print();
    System.out.println("wrote " + target + ", which Perfetto opens");
  }

  /** By its name too, since a rank that is still running has written nothing yet. */
  private static boolean isRecording(Path file) throws IOException {
    if (file.toString().endsWith(".jfr")) {
      return true;
    } else if (!Files.isRegularFile(file)) {
      return false;
    }
    try (InputStream bytes = Files.newInputStream(file)) {
      return Arrays.equals(bytes.readNBytes(RECORDING_MAGIC.length), RECORDING_MAGIC);
    }
  }

  /** In rank order. A job that failed may have only some. */
  private static List<RankRecording> open(List<Path> files) {
    Map<Integer, RankRecording> byRank = new TreeMap<>();
    for (Path file : files) {
      try {
        RankRecording found =
            RankRecording.open(file)
                .orElseThrow(() -> new IOException("it has no event of mpi-rma"));
        RankRecording other = byRank.put(found.rank(), found);
        if (other != null) {
          throw new Refusal(
              "%s and %s are both of rank %d; give one job's recordings"
                  .formatted(other.file(), file, found.rank()));
        }
      } catch (IOException e) {
        System.err.println(
            "left out " + file + ", perhaps of a rank that was killed: " + e.getMessage());
      }
    }
    if (byRank.isEmpty()) {
      throw new Refusal("there is no recording to make a timeline of");
    }
    return List.copyOf(byRank.values());
  }
}
