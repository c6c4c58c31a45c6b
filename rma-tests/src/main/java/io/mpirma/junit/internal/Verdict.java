package io.mpirma.junit.internal;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.RankFailedException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;
import org.opentest4j.TestAbortedException;

/** What the ranks report of one task, and the failure that JUnit is to show for it. */
final class Verdict {
  /** By rank. */
  final List<String> outputs = new ArrayList<>();

  String log = "";

  private final int ranks;
  private final Duration timeout;
  private final Set<Integer> ended = new TreeSet<>();

  /** In the order of arrival. */
  private final Map<Integer, Throwable> failures = new LinkedHashMap<>();

  private final Map<Integer, String> threads = new TreeMap<>();
  private List<Integer> hung = List.of();
  private boolean tidy = true;

  Verdict(int ranks, Duration timeout) {
    this.ranks = ranks;
    this.timeout = timeout;
  }

  void add(Message message) {
    if (message instanceof Message.Outcome outcome) {
      if (outcome.stage() != Message.Stage.CLEANING_UP) {
        ended.add(outcome.rank());
        tidy &= outcome.stage() == Message.Stage.ENDED_TIDILY;
      }

      Throwable thrown = outcome.thrown();
      if (thrown != null) {
        failures.put(outcome.rank(), thrown);
      }
    } else if (message instanceof Message.Lost(int rank, Exception cause)) {
      ended.add(rank);
      failures.putIfAbsent(
          rank,
          new AssertionError(
              "the JVM of rank " + rank + " ended: it exited, aborted or crashed", cause));
    } else if (message instanceof Message.Threads(int rank, String dump)) {
      threads.put(rank, dump);
    }
  }

  void timeOut() {
    hung = IntStream.range(0, ranks).boxed().filter(rank -> !ended.contains(rank)).toList();
  }

  boolean haveAllEnded() {
    return ended.size() == ranks;
  }

  boolean haveAllShownThreads() {
    return threads.size() == ranks;
  }

  /** A skip is none, since the other ranks may yet fail. */
  boolean hasFailure() {
    return !failures.values().stream().allMatch(TestAbortedException.class::isInstance);
  }

  boolean leavesJobAsNew() {
    return hung.isEmpty() && haveAllEnded() && tidy && !hasFailure();
  }

  /** Throws a rank's own exception, with every other's and their output as suppressed ones. */
  void throwAnyFailure() throws Throwable {
    if (!hung.isEmpty()) {
      throw timedOut();
    }
    List<Map.Entry<Integer, Throwable>> all = new ArrayList<>(failures.entrySet());
    if (all.isEmpty()) {
      return;
    }
    all.sort(Comparator.comparingInt(it -> distanceFromCause(it.getValue())));
    Throwable first = all.getFirst().getValue();
    first.addSuppressed(new Note("thrown on " + describe(all.getFirst().getKey()), null));
    for (Map.Entry<Integer, Throwable> other : all.subList(1, all.size())) {
      first.addSuppressed(new Note("also on " + describe(other.getKey()), other.getValue()));
    }
    for (int rank = 0; rank < ranks; rank++) {
      if (!failures.containsKey(rank) && !outputs.get(rank).isEmpty()) {
        first.addSuppressed(new Note("not on " + describe(rank), null));
      }
    }
    throw withLog(first);
  }

  /** A rank that fails or skips closes what it has open, which fails its peers. */
  private static int distanceFromCause(Throwable thrown) {
    if (thrown instanceof AssertionError) {
      return 0;
    }
    if (thrown instanceof CollectiveMismatchException
        || thrown instanceof RankFailedException
        || thrown.getCause() instanceof RankFailedException) {
      return 3;
    }
    return thrown instanceof TestAbortedException ? 2 : 1;
  }

  private Throwable timedOut() {
    Throwable failure =
        new AssertionError(
            "timed out after %s s; still running: ranks %s of %s"
                .formatted(timeout.toSeconds(), hung, ranks));
    for (int rank = 0; rank < ranks; rank++) {
      failure.addSuppressed(
          new Note(
              describe(rank) + "\nIts threads:\n" + threads.getOrDefault(rank, "(no answer)"),
              failures.get(rank)));
    }
    return withLog(failure);
  }

  private String describe(int rank) {
    String output = outputs.get(rank);
    return "rank "
        + rank
        + " of "
        + ranks
        + (output.isEmpty() ? "" : ", which printed:\n" + output.stripTrailing());
  }

  private Throwable withLog(Throwable failure) {
    if (!log.isBlank()) {
      failure.addSuppressed(
          new Note("the launcher and native code printed:\n" + log.stripTrailing(), null));
    }
    return failure;
  }

  /** Text in a stack trace, which is all that every test report shows. */
  private static final class Note extends Exception {
    private static final long serialVersionUID = 1;

    Note(String text, @Nullable Throwable cause) {
      super(text, cause, false, false);
    }
  }
}
