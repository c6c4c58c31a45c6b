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

  /** The transfers, and the bytes that each kind of them touches. */
  private static final class Batch {
    final List<Transfer> transfers = new ArrayList<>();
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

    void add(Transfer transfer) {
      QueuedOperation operation = transfer.operation;
      transfers.add(transfer);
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

  void start(Transfer transfer) {
    QueuedOperation operation = transfer.operation;
    Target target = new Target(operation.storage(), operation.rank());
    Batch earlier = batches.get(target);
    if (earlier != null && earlier.conflictsWith(operation)) {
      batches.remove(target);
      flush(earlier);
    }
    try {
      operation.start();
    } catch (RuntimeException | OutOfMemoryError e) {
      transfer.fail(e, false);
      return;
    }
    batches.computeIfAbsent(target, _ -> new Batch()).add(transfer);
  }

  void flushAll() {
    if (!batches.isEmpty()) {
      batches.values().forEach(SharedFlushes::flush);
      batches.clear();
    }
  }

  private static void flush(Batch batch) {
    try {
      batch.transfers.getFirst().operation.flush();
    } catch (RuntimeException e) {
      batch.transfers.forEach(transfer -> transfer.fail(e, false));
      return;
    }
    for (Transfer transfer : batch.transfers) {
      try {
        transfer.operation.finish();
        transfer.succeed(null);
      } catch (IllegalStateException e) {
        transfer.fail(e, true); // Its arena was closed.
      }
    }
  }
}
