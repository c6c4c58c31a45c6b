package io.mpirma.examples.trace;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * The events to show of one rank's flight recording. They are read anew each time, as there may be
 * millions.
 *
 * @param start when the first event of the library or the program began. Earlier garbage
 *     collections are of the JVM's start, or of compiling a source file.
 */
record RankRecording(int rank, Path file, Instant start) {
  interface Visitor {
    void visit(Kind kind, RecordedEvent event) throws IOException;
  }

  /** Empty if it has none of the library's, which tell the rank. */
  static Optional<RankRecording> open(Path file) throws IOException {
    int rank = -1;
    Instant start = Instant.MAX;
    try (RecordingFile events = new RecordingFile(file)) {
      while (events.hasMoreEvents()) {
        RecordedEvent event = events.readEvent();
        Kind kind = Kind.of(event).orElse(null);
        if (kind != null && kind.isOfLibrary()) {
          rank = event.getInt("rank");
        }
        if (kind != null
            && kind != Kind.GARBAGE_COLLECTION
            && event.getStartTime().isBefore(start)) {
          start = event.getStartTime();
        }
      }
    }
    return rank < 0 ? Optional.empty() : Optional.of(new RankRecording(rank, file, start));
  }

  void forEach(Visitor visitor) throws IOException {
    try (RecordingFile events = new RecordingFile(file)) {
      while (events.hasMoreEvents()) {
        RecordedEvent event = events.readEvent();
        Optional<Kind> kind = Kind.of(event);
        if (kind.isPresent() && !event.getEndTime().isBefore(start)) {
          visitor.visit(kind.get(), event);
        }
      }
    }
  }
}
