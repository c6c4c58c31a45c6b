package io.mpirma.examples.trace;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import jdk.jfr.ValueDescriptor;
import jdk.jfr.consumer.RecordedClass;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;

/** What the timeline says of an event: its name, and the details that a click on it shows. */
record Slice(String name, String category, Map<String, Object> details) {
  private static final Set<String> FIELDS_OF_EVERY_EVENT =
      Set.of("startTime", "duration", "eventThread", "stackTrace");

  static Slice of(Kind kind, RecordedEvent event) {
    Slice slice =
        switch (kind) {
          case COLLECTIVE, WAIT, TRANSFER, BATCH, REQUEST -> ofLibrary(kind, event);
          case GARBAGE_COLLECTION -> ofCollection(event);
          case PROGRAM -> ofProgram(event);
        };
    programLine(event).ifPresent(line -> slice.details.putIfAbsent("at", line));
    return slice;
  }

  private static Slice ofLibrary(Kind kind, RecordedEvent event) {
    Map<String, Object> details = new LinkedHashMap<>();
    String what = event.getString("what");
    int peer = event.getInt("peer");
    details.put("what", what);
    details.put("bytes", event.getLong("bytes"));
    if (peer >= 0) {
      details.put("peer", peer);
    }
    String name = kind != Kind.WAIT ? what : peer < 0 ? "wait" : "wait for rank " + peer;
    String type = event.getEventType().getName();
    return new Slice(name, type.substring(type.lastIndexOf('.') + 1), details);
  }

  private static Slice ofCollection(RecordedEvent event) {
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("collector", event.getString("name"));
    details.put("cause", event.getString("cause"));
    details.put("paused ms", (double) event.getDuration("sumOfPauses").toNanos() / 1e6);
    return new Slice("garbage collection", "GC", details);
  }

  private static Slice ofProgram(RecordedEvent event) {
    Map<String, Object> details = new LinkedHashMap<>();
    for (ValueDescriptor field : event.getFields()) {
      if (!FIELDS_OF_EVERY_EVENT.contains(field.getName())) {
        details.put(field.getName(), detail(event, field.getName()));
      }
    }
    RecordedThread thread = event.getThread();
    if (thread != null) {
      details.putIfAbsent("thread", Objects.toString(thread.getJavaName(), ""));
    }
    String name = Objects.toString(event.getEventType().getLabel(), event.getEventType().getName());
    return new Slice(name, "Program", details);
  }

  /** A number that JSON can hold, or text. */
  private static Object detail(RecordedEvent event, String field) {
    Object value = event.getValue(field);
    return switch (value) {
      case null -> "null";
      case Number number when Double.isFinite(number.doubleValue()) -> number;
      case RecordedClass type -> type.getName();
      case RecordedThread thread -> Objects.toString(thread.getJavaName(), "");
      default -> value.toString();
    };
  }

  /** The innermost call that is neither the library's nor the JDK's. */
  private static Optional<String> programLine(RecordedEvent event) {
    RecordedStackTrace stack = event.getStackTrace();
    if (stack == null) {
      return Optional.empty();
    }
    return stack.getFrames().stream()
        .filter(it -> isOfProgram(it.getMethod().getType().getName()))
        .findFirst()
        .map(Slice::describe);
  }

  private static boolean isOfProgram(String type) {
    return type.startsWith("io.mpirma.examples.")
        || Stream.of("io.mpirma.", "java.", "jdk.", "sun.", "com.sun.").noneMatch(type::startsWith);
  }

  private static String describe(RecordedFrame frame) {
    String method = frame.getMethod().getType().getName() + "." + frame.getMethod().getName();
    return frame.getLineNumber() > 0 ? method + ", line " + frame.getLineNumber() : method;
  }
}
