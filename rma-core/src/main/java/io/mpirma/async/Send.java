package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.channel.SendBuffer;
import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.device.DeviceRange;
import io.mpirma.internal.trace.Span;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A tagged message to send. */
final class Send extends Request<@Nullable Void> {
  final int rank;
  final int tag;
  final int bytes;

  /** How much of it has gone. */
  int written;

  /** One of the two is empty. */
  private final MemorySegment segment;

  private final @Nullable DeviceRange onDevice;
  private @Nullable SendBuffer data;

  Send(
      EngineTask engine, int rank, int tag, MemorySegment segment, @Nullable DeviceRange onDevice) {
    super(engine);
    this.rank = rank;
    this.tag = tag;
    this.bytes = (int) (onDevice == null ? segment.byteSize() : onDevice.bytes());
    this.segment = segment;
    this.onDevice = onDevice;
  }

  /** Null unless it is prepared, and has one. */
  @Nullable Snapshot snapshot() {
    return data instanceof Snapshot snapshot ? snapshot : null;
  }

  /** Once it is prepared. */
  SendBuffer data() {
    return Invariant.present(data);
  }

  boolean isFromDevice() {
    return onDevice != null;
  }

  /** Why its device could not be read, if so. */
  @Nullable RmaException error() {
    return data instanceof DeviceSource source ? source.error() : null;
  }

  @Override
  long cost() {
    return Loan.isFixed(segment) ? 0 : bytes;
  }

  @Override
  boolean withdraw(boolean cancel) {
    return !cancel && !segment.isNative();
  }

  @Override
  boolean startAtOnce() {
    return onDevice == null && engine.outgoing.sendAtOnce(this, segment);
  }

  @Override
  void prepare() {
    if (onDevice != null) {
      data = new DeviceSource(new DeviceLoan(onDevice).hold("send"));
    } else {
      data = Loan.isFixed(segment) ? new Loan(segment) : new Snapshot(segment);
    }
  }

  @Override
  void start() {
    engine.outgoing.add(this);
  }

  @Override
  void release(boolean reusable) {
    if (data != null) {
      data.end(reusable);
    }
  }

  @Override
  int peer() {
    return engine.trace.inWorld(rank);
  }

  @Override
  void record(Span span) {
    span.end("send", peer(), bytes);
  }

  @Override
  public String toString() {
    return "the send to rank " + rank + " with tag " + tag;
  }
}
