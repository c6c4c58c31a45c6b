package io.mpirma.async;

import io.mpirma.internal.base.Ranges;
import io.mpirma.internal.window.Operation;
import io.mpirma.internal.window.QueuedOperation;
import io.mpirma.internal.window.Storage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Started window operations, which share one flush for each window and target. */
final class SharedFlushes {
  private record Target(Storage storage, int rank) {}

  /** The requests, and the bytes that each kind of them touches. */
  private static final class Batch {
    final List<WindowRequest> requests = new ArrayList<>();
    private final Ranges puts = new Ranges();
    private final Ranges gets = new Ranges();
    private final Ranges adds = new Ranges();

    /** Between two flushes MPI keeps adds in order, and gets need none. It orders nothing else. */
    boolean conflictsWith(QueuedOperation operation) {
      long start = operation.at();
      long end = start + operation.bytes();
      return puts.overlaps(start, end)
          || (operation.kind() != Operation.GET && gets.overlaps(start, end))
          || (operation.kind() != Operation.ADD && adds.overlaps(start, end));
    }

    void add(WindowRequest request) {
      QueuedOperation operation = request.operation;
      requests.add(request);
      Ranges kind =
          switch (operation.kind()) {
            case GET -> gets;
            case ADD -> adds;
            case PUT -> puts;
          };
      kind.add(operation.at(), operation.at() + operation.bytes());
    }
  }

  private final Map<Target, Batch> batches = new LinkedHashMap<>();

  void start(WindowRequest request) {
    QueuedOperation operation = request.operation;
    Target target = new Target(operation.storage(), operation.rank());
    Batch earlier = batches.get(target);
    if (earlier != null && earlier.conflictsWith(operation)) {
      batches.remove(target);
      flush(earlier);
    }
    try {
      operation.start();
    } catch (RuntimeException | OutOfMemoryError e) {
      request.fail(e, false);
      return;
    }
    batches.computeIfAbsent(target, _ -> new Batch()).add(request);
  }

  void flushAll() {
    if (!batches.isEmpty()) {
      batches.values().forEach(SharedFlushes::flush);
      batches.clear();
    }
  }

  private static void flush(Batch batch) {
    try {
      batch.requests.getFirst().operation.flush();
    } catch (RuntimeException e) {
      batch.requests.forEach(request -> request.fail(e, false));
      return;
    }
    for (WindowRequest request : batch.requests) {
      try {
        request.operation.finish();
        request.succeed(null);
      } catch (IllegalStateException e) {
        request.fail(e, true); // Its arena was closed.
      }
    }
  }
}
