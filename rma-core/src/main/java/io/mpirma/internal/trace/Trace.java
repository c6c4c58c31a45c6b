package io.mpirma.internal.trace;

import java.lang.invoke.SwitchPoint;
import java.util.function.IntUnaryOperator;

/** Begins the spans of one group. Until the recorder has started, that loads no event class. */
public final class Trace {
  /** Each is a type of event. */
  public enum Kind {
    WAIT,
    TRANSFER,
    BATCH,
    REQUEST
  }

  /** The JIT takes it for a constant, and compiles again when it flips. A flag would be read. */
  private static final SwitchPoint STARTED = new SwitchPoint();

  static {
    if (ModuleLayer.boot().findModule("jdk.jfr").isPresent()) {
      RecorderStart.flip(STARTED);
    }
  }

  /** In the world, like every rank in an event. */
  final int rank;

  private final IntUnaryOperator toWorld;

  public Trace(int worldRank, IntUnaryOperator toWorld) {
    this.rank = worldRank;
    this.toWorld = toWorld;
  }

  public static Trace ofWorld(int rank) {
    return new Trace(rank, peer -> peer);
  }

  public static boolean isOn() {
    return STARTED.hasBeenInvalidated();
  }

  public Span begin(Kind kind) {
    return isOn() ? Events.start(this, kind) : Span.NONE;
  }

  /** Every rank of the collective gives the same two numbers. */
  public Span beginCollective(long communicator, long sequence) {
    return isOn() ? Events.startCollective(this, communicator, sequence) : Span.NONE;
  }

  public int inWorld(int peer) {
    return peer < 0 ? Span.NO_PEER : toWorld.applyAsInt(peer);
  }
}
