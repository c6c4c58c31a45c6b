package io.mpirma.examples.trace;

import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedThread;

/** Writes one rank's events in the Trace Event format, in which a rank is a process. */
@SuppressWarnings("required.method.not.called") // The writer's methods return the writer itself.
final class TraceEvents {
  private final JsonWriter json;
  private final int rank;
  private final Instant origin;
  private final Set<Long> threads = new HashSet<>();
  private long overlapping;

  TraceEvents(JsonWriter json, int rank, Instant origin) {
    this.json = json;
    this.rank = rank;
    this.origin = origin;
  }

  void write(String kind, RecordedEvent event) throws IOException {
    RecordedThread thread = event.getThread();
    long id = thread == null ? 0 : thread.getJavaThreadId();
    if (threads.isEmpty()) {
      name("process_name", id, "rank " + rank);
    }
    if (threads.add(id) && thread != null) {
      name("thread_name", id, Objects.toString(thread.getJavaName(), ""));
    }
    int peer = event.getInt("peer");
    String name =
        !kind.equals("Wait")
            ? event.getString("what")
            : peer < 0 ? "wait" : "wait for rank " + peer;
    // A thread's slices must nest, and these need not. They get tracks of their own.
    boolean overlaps = kind.equals("Request") || kind.equals("Batch");
    if (overlaps) {
      String pair = rank + "." + overlapping++;
      begin("b", name, id)
          .name("id")
          .value(pair)
          .name("ts")
          .value(micros(origin, event.getStartTime()));
      end(kind, event);
      begin("e", name, id)
          .name("id")
          .value(pair)
          .name("ts")
          .value(micros(origin, event.getEndTime()));
    } else {
      begin("X", name, id)
          .name("ts")
          .value(micros(origin, event.getStartTime()))
          .name("dur")
          .value(micros(event.getStartTime(), event.getEndTime()));
    }
    end(kind, event);
  }

  private static BigDecimal micros(Instant from, Instant to) {
    return BigDecimal.valueOf(from.until(to, ChronoUnit.NANOS), 3);
  }

  private JsonWriter begin(String phase, String name, long thread) throws IOException {
    return json.beginObject()
        .name("ph")
        .value(phase)
        .name("name")
        .value(name)
        .name("pid")
        .value(rank)
        .name("tid")
        .value(thread);
  }

  private void end(String kind, RecordedEvent event) throws IOException {
    json.name("cat").value(kind).name("args").beginObject();
    json.name("what").value(event.getString("what")).name("bytes").value(event.getLong("bytes"));
    if (event.getInt("peer") >= 0) {
      json.name("peer").value(event.getInt("peer"));
    }
    json.endObject().endObject();
  }

  private void name(String what, long thread, String name) throws IOException {
    begin("M", what, thread)
        .name("args")
        .beginObject()
        .name("name")
        .value(name)
        .endObject()
        .endObject();
  }
}
