package io.mpirma.examples.trace;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * The library's events in one rank's flight recording. They are read anew each time, as there may
 * be millions.
 */
record RankRecording(int rank, Path file) {
  private static final String PREFIX = "io.mpirma.";

  interface Visitor {
    void visit(String kind, RecordedEvent event) throws IOException;
  }

  /** Empty if it has none of them. */
  static Optional<RankRecording> open(Path file) throws IOException {
    try (RecordingFile events = new RecordingFile(file)) {
      while (events.hasMoreEvents()) {
        RecordedEvent event = events.readEvent();
        if (event.getEventType().getName().startsWith(PREFIX)) {
          return Optional.of(new RankRecording(event.getInt("rank"), file));
        }
      }
    }
    return Optional.empty();
  }

  void forEach(Visitor visitor) throws IOException {
    try (RecordingFile events = new RecordingFile(file)) {
      while (events.hasMoreEvents()) {
        RecordedEvent event = events.readEvent();
        String name = event.getEventType().getName();
        if (name.startsWith(PREFIX)) {
          visitor.visit(name.substring(PREFIX.length()), event);
        }
      }
    }
  }
}
