package io.mpirma.internal.trace;

import java.util.function.IntUnaryOperator;
import jdk.jfr.FlightRecorder;

/**
 * Begins the spans of one group. Until the recorder has started, that reads a flag and loads no
 * event class.
 */
public final class Trace {
  /** Each is a type of event. */
  public enum Kind {
    WAIT,
    TRANSFER,
    BATCH,
    REQUEST
  }

  private static final boolean HAS_RECORDER = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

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
    return HAS_RECORDER && FlightRecorder.isInitialized();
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
