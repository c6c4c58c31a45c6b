package io.mpirma.async;

import io.mpirma.internal.window.Deferred;
import io.mpirma.internal.window.Storage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Started window operations, which share one flush for each window and target. */
final class Batches {
  private record Target(Storage storage, int rank) {}

  /** The transfers, and the ranges that they touch: each end by its start. */
  private record Batch(List<Transfer> transfers, TreeMap<Long, Long> ranges) {
    boolean overlaps(long start, long end) {
      Map.Entry<Long, Long> before = ranges.lowerEntry(end);
      return before != null && before.getValue() > start;
    }
  }

  private final Map<Target, Batch> batches = new LinkedHashMap<>();

  void start(Transfer transfer) {
    Deferred operation = transfer.operation;
    Target target = new Target(operation.storage(), operation.rank());
    long end = operation.at() + operation.bytes();
    Batch earlier = batches.get(target);
    // MPI orders nothing between two flushes, so operations on the same bytes need one between.
    if (earlier != null && earlier.overlaps(operation.at(), end)) {
      batches.remove(target);
      flush(earlier);
    }
    try {
      operation.start();
    } catch (RuntimeException | OutOfMemoryError e) {
      transfer.fail(e, false);
      return;
    }
    Batch batch =
        batches.computeIfAbsent(target, _ -> new Batch(new ArrayList<>(), new TreeMap<>()));
    batch.transfers().add(transfer);
    if (end > operation.at()) {
      batch.ranges().put(operation.at(), end);
    }
  }

  void flushAll() {
    if (!batches.isEmpty()) {
      batches.values().forEach(Batches::flush);
      batches.clear();
    }
  }

  private static void flush(Batch batch) {
    try {
      batch.transfers().getFirst().operation.flush();
    } catch (RuntimeException e) {
      batch.transfers().forEach(transfer -> transfer.fail(e, false));
      return;
    }
    for (Transfer transfer : batch.transfers()) {
      transfer.operation.finish();
      transfer.succeed(null);
    }
  }
}
