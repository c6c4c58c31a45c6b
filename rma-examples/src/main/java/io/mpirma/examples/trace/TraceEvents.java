package io.mpirma.examples.trace;

import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.Map;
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
  private boolean named;
  private long overlapping;

  TraceEvents(JsonWriter json, int rank, Instant origin) {
    this.json = json;
    this.rank = rank;
    this.origin = origin;
  }

  void write(Kind kind, RecordedEvent event) throws IOException {
    // A collection stops every thread, so it is shown on none.
    RecordedThread thread = kind == Kind.GARBAGE_COLLECTION ? null : event.getThread();
    long id = thread == null ? 0 : thread.getJavaThreadId();
    if (!named) {
      named = true;
      // Perfetto adds the process's number to its name, and by default puts the busiest first.
      metadata("process_name", id, Map.of("name", "rank"));
      metadata("process_sort_index", id, Map.of("sort_index", rank));
    }
    if (thread != null && threads.add(id)) {
      metadata("thread_name", id, Map.of("name", Objects.toString(thread.getJavaName(), "")));
    }
    Slice slice = Slice.of(kind, event);
    BigDecimal start = micros(origin, event.getStartTime());
    switch (kind) {
      case COLLECTIVE, WAIT, TRANSFER -> {
        begin("X", slice, id, start)
            .name("dur")
            .value(micros(event.getStartTime(), event.getEndTime()));
        end(slice.details());
      }
      // A thread's slices must nest, and these need not. They get tracks of their own.
      case BATCH, REQUEST, GARBAGE_COLLECTION, PROGRAM -> {
        if (event.getDuration().isZero()) {
          begin("i", slice, id, start);
        } else {
          String pair = rank + "." + overlapping++;
          begin("b", slice, id, start).name("id").value(pair);
          end(slice.details());
          begin("e", slice, id, micros(origin, event.getEndTime())).name("id").value(pair);
        }
        end(slice.details());
      }
    }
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

  private JsonWriter begin(String phase, Slice slice, long thread, BigDecimal time)
      throws IOException {
    return begin(phase, slice.name(), thread)
        .name("cat")
        .value(slice.category())
        .name("ts")
        .value(time);
  }

  private void end(Map<String, Object> arguments) throws IOException {
    json.name("args").beginObject();
    for (Map.Entry<String, Object> argument : arguments.entrySet()) {
      json.name(argument.getKey());
      if (argument.getValue() instanceof Number number) {
        json.value(number);
      } else {
        json.value(argument.getValue().toString());
      }
    }
    json.endObject().endObject();
  }

  private void metadata(String what, long thread, Map<String, Object> arguments)
      throws IOException {
    begin("M", what, thread);
    end(arguments);
  }
}
