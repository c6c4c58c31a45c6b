package io.mpirma.internal.trace;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.StackTrace;
import org.checkerframework.checker.nullness.qual.Nullable;

/** What every event has. */
@Category("MPI")
@StackTrace(false)
abstract class RankEvent extends Event implements Span {
  @Label("Rank")
  int rank;

  @Label("Peer")
  @Description("-1 where there is no single one")
  int peer;

  @Label("Bytes")
  @DataAmount
  long bytes;

  @Label("What")
  String what = "";

  private transient @Nullable Trace trace;

  final Span startOn(Trace group) {
    if (!isEnabled()) {
      return NONE;
    }
    trace = group;
    rank = group.rank;
    begin();
    return this;
  }

  @Override
  public final void end(Object what, int peer, long bytes) {
    end();
    Trace group = trace;
    if (group != null && shouldCommit()) {
      this.what = what.toString();
      this.peer = group.inWorld(peer);
      this.bytes = bytes;
      commit();
    }
  }
}
