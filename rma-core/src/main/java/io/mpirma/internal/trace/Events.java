package io.mpirma.internal.trace;

import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;

/**
 * The types of event, whose documented names and fields stay. They are not made in {@link
 * RankEvent}: the recorder fails on a class that its own superclass loads.
 */
final class Events {
  private Events() {}

  @Name("io.mpirma.Collective")
  @Label("Collective")
  static final class CollectiveEvent extends RankEvent {
    @Label("Communicator")
    long communicator;

    @Label("Sequence")
    long sequence;
  }

  @Name("io.mpirma.Wait")
  @Label("Wait")
  @Threshold("100 us")
  @StackTrace(true)
  static final class WaitEvent extends RankEvent {}

  @Name("io.mpirma.Transfer")
  @Label("Transfer")
  static final class TransferEvent extends RankEvent {}

  @Name("io.mpirma.Batch")
  @Label("Batch")
  static final class BatchEvent extends RankEvent {}

  @Name("io.mpirma.Request")
  @Label("Engine Request")
  static final class RequestEvent extends RankEvent {}

  static Span start(Trace trace, Trace.Kind kind) {
    RankEvent event =
        switch (kind) {
          case WAIT -> new WaitEvent();
          case TRANSFER -> new TransferEvent();
          case BATCH -> new BatchEvent();
          case REQUEST -> new RequestEvent();
        };
    return event.startOn(trace);
  }

  static Span startCollective(Trace trace, long communicator, long sequence) {
    CollectiveEvent event = new CollectiveEvent();
    event.communicator = communicator;
    event.sequence = sequence;
    return event.startOn(trace);
  }
}
