package io.mpirma.internal.collective;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.Map;
import java.util.TreeMap;

/**
 * The events of a group's collectives: one for each, and one for each peer that it sent data to.
 */
public final class CollectiveTrace {
  final Trace trace;
  private final long communicator;
  private final Map<Integer, Long> sent = new TreeMap<>();
  private long sequence;
  private Span span = Span.NONE;
  private Collective collective = Collective.DUPLICATE;

  /** The peer that last had no message or no room. */
  int awaitedPeer = Span.NO_PEER;

  /** Every rank gives the same number for the communicator. */
  public CollectiveTrace(Trace trace, long communicator) {
    this.trace = trace;
    this.communicator = communicator;
  }

  public void begin(Collective call) {
    sequence++;
    if (Trace.isOn()) {
      span = trace.beginCollective(communicator, sequence);
      collective = call;
    }
  }

  void sent(int peer, long bytes) {
    if (Trace.isOn() && span.isRecorded() && bytes > 0) {
      sent.merge(peer, bytes, Long::sum);
    }
  }

  /**
   * A trace's clocks are aligned on the rule that every rank begins a collective before any ends
   * it.
   */
  void forget() {
    span = Span.NONE;
    sent.clear();
  }

  public void end() {
    if (Trace.isOn() && span.isRecorded()) {
      sent.forEach(
          (peer, bytes) -> trace.begin(Trace.Kind.TRANSFER).end("collective data", peer, bytes));
      span.end(collective, Span.NO_PEER, sent.values().stream().mapToLong(Long::longValue).sum());
      forget();
    }
  }
}
