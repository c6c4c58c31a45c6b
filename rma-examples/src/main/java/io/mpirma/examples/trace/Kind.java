package io.mpirma.examples.trace;

import java.util.Optional;
import jdk.jfr.consumer.RecordedEvent;

/** The events that a timeline shows. */
enum Kind {
  COLLECTIVE,
  WAIT,
  TRANSFER,
  BATCH,
  REQUEST,
  GARBAGE_COLLECTION,
  /** Of a type that the program defines. */
  PROGRAM;

  /** Empty for the JVM's other events. */
  static Optional<Kind> of(RecordedEvent event) {
    String type = event.getEventType().getName();
    return switch (type) {
      case "io.mpirma.Collective" -> Optional.of(COLLECTIVE);
      case "io.mpirma.Wait" -> Optional.of(WAIT);
      case "io.mpirma.Transfer" -> Optional.of(TRANSFER);
      case "io.mpirma.Batch" -> Optional.of(BATCH);
      case "io.mpirma.Request" -> Optional.of(REQUEST);
      case "jdk.GarbageCollection" -> Optional.of(GARBAGE_COLLECTION);
      default -> type.startsWith("jdk.") ? Optional.empty() : Optional.of(PROGRAM);
    };
  }

  /** Then it has a rank, a peer, bytes and a description. */
  boolean isOfLibrary() {
    return this != GARBAGE_COLLECTION && this != PROGRAM;
  }
}
