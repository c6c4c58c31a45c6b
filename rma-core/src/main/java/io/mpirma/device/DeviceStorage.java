package io.mpirma.device;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.AllocationException;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.base.Uses;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.device.DeviceMemory;
import io.mpirma.internal.device.DeviceRange;
import io.mpirma.internal.device.Driver;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.window.Bounds;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The memory of one device window: checks each operation, picks its target's path, and closes. */
final class DeviceStorage implements Teardown {

  final Group group;
  final DeviceMemory own;
  final long[] lengths;
  final Resource resource;

  private final ElementType kind;
  private final WindowServer server;
  private final Endpoint endpoint;

  /** Staged calls take turns, as a target keeps one transfer for each origin. */
  private final AtomicBoolean staging = new AtomicBoolean();

  /** The parts that this rank's device reaches. */
  private final @Nullable DeviceMemory[] parts;

  /** Calls that are under way. */
  private final Uses copies = new Uses();

  /** Within a collective. */
  @SuppressWarnings("argument") // Nothing closes this before it is constructed.
  DeviceStorage(Device device, String name, ElementType kind, long[] lengths) {
    Group ranks = device.group;
    DeviceMemory memory =
        ranks
            .consensus()
            .together(
                () -> device.allocateMemory(lengths[ranks.rank()] * kind.bytes()),
                DeviceMemory::close,
                AllocationException::new);
    this.group = ranks;
    this.kind = kind;
    this.lengths = lengths;
    this.own = memory;
    own.hold(
        "allocate"); // Peers may write to it until all have closed, whatever becomes of the device.
    this.parts = new @Nullable DeviceMemory[lengths.length];
    parts[ranks.rank()] = own;
    int[] beside = ranks.topology().ranksBeside(ranks.rank());
    boolean shared = Settings.direct() && beside.length > 1;
    long[] shares =
        ranks.agreement().gather(shared ? device.context.share(own) : new long[Driver.SHARE_WORDS]);
    for (int peer : beside) {
      if (shared && peer != ranks.rank()) {
        long[] words =
            Arrays.copyOfRange(shares, peer * Driver.SHARE_WORDS, (peer + 1) * Driver.SHARE_WORDS);
        parts[peer] = device.context.openShared(words, lengths[peer] * kind.bytes());
      }
    }
    long[] _ = ranks.agreement().max(0); // No rank closes a part that another has yet to open.

    this.server = new WindowServer(own, kind);
    this.endpoint = ranks.messages().open(name, server, true);
    this.resource = Resource.open(ranks, Collective.CLOSE_DEVICE_WINDOW, _ -> name, this);
  }

  boolean isDirect(int rank) {
    Bounds.checkRank("isDirect", rank, parts.length);
    return parts[rank] != null;
  }

  /** Returns the offset in bytes. */
  private long check(String call, int rank, long index, long bytes) {
    long count = kind.count(call, bytes);
    resource.checkOpen(call, "window");
    own.checkOpen(call);
    Bounds.check(call, lengths, rank, index, count);
    return index * kind.bytes();
  }

  void transfer(boolean put, int rank, long index, MemorySegment host) {
    try {
      String call = put ? "put" : "get";
      Loan.check(call, host, !put);
      long at = check(call, rank, index, host.byteSize());
      DeviceMemory part = parts[rank];
      if (part == null) {
        stage(call, put ? Flow.PUT : Flow.GET, rank, at, host, host);
        return;
      }
      copies.begin(call, "window");
      try {
        part.transfer(call, put, at, host);
      } finally {
        copies.end();
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  void transfer(boolean put, int rank, long index, DeviceRange buffer) {
    try {
      String call = put ? "put" : "get";
      if (!buffer.memory().device.equals(own.device)) {
        throw new IllegalArgumentException(
            call + " was given a buffer of another Device than the window's");
      }
      long at = check(call, rank, index, buffer.bytes());
      DeviceMemory part = parts[rank];
      if (part == null) {
        stage(put, rank, at, new DeviceLoan(buffer).hold(call));
        return;
      }
      copies.begin(call, "window");
      try {
        if (put) {
          buffer.memory().copyTo(call, buffer.offset(), part, at, buffer.bytes());
        } else {
          part.copyTo(call, at, buffer.memory(), buffer.offset(), buffer.bytes());
        }
      } finally {
        copies.end();
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  void fetchAdd(int rank, long index, MemorySegment deltas, MemorySegment previous) {
    if (previous.byteSize() < deltas.byteSize()) {
      throw new IndexOutOfBoundsException(
          "fetchAdd of %s deltas has room for only %s previous values"
              .formatted(deltas.byteSize() / kind.bytes(), previous.byteSize() / kind.bytes()));
    }
    stage(
        "fetchAdd",
        Flow.BOTH_WAYS,
        rank,
        check("fetchAdd", rank, index, deltas.byteSize()),
        deltas,
        previous);
  }

  private void stage(
      String call, Flow flow, int rank, long at, MemorySegment out, MemorySegment in) {
    stage(
        call,
        out.byteSize(),
        new OutgoingMessage(rank, 0, flow, at) {
          @Override
          protected void read(long offset, long to, long length) {
            MemorySegment.copy(out, offset, ALL, to, length);
          }

          @Override
          protected void write(long from, long offset, long length) {
            MemorySegment.copy(ALL, from, in, offset, length);
          }
        });
  }

  private void stage(String call, long bytes, OutgoingMessage message) {
    if (bytes == 0) {
      return;
    }
    try {
      copies.begin(call, "window");
      try {
        group.awaitPeer(() -> staging.compareAndSet(false, true), endpoint.awaited());
        try {
          endpoint.call(List.of(message.begin(bytes)));
        } finally {
          staging.set(false);
        }
      } finally {
        copies.end();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private void stage(boolean put, int rank, long at, DeviceLoan loan) {
    try {
      stage(
          put ? "put" : "get",
          loan.bytes(),
          new OutgoingMessage(rank, 0, put ? Flow.PUT : Flow.GET, at) {
            @Override
            protected void read(long offset, long to, long length) {
              loan.read(offset, to, length);
            }

            @Override
            protected void write(long from, long offset, long length) {
              loan.write(from, offset, length);
            }
          });
      if (!put) {
        loan.complete();
      }
    } finally {
      loan.end(true);
    }
  }

  @Override
  public boolean stop(boolean withPeers) {
    return copies.close();
  }

  @Override
  public boolean settle() {
    return endpoint.settle();
  }

  /** To free a block that a peer still has open is undefined: close, meet, then free. */
  @Override
  public void free() {
    try {
      end(true);
    } finally {
      long[] _ = group.agreement().max(0);
    }
    own.release();
  }

  /** This rank's part leaks, as peers may still write to it. */
  @Override
  public void abandon() {
    end(false);
  }

  private void end(boolean settled) {
    endpoint.end(settled);
    server.end();
    for (DeviceMemory part : parts) {
      if (part != null) {
        part.close();
      }
    }
  }
}
