package io.mpirma.internal.device;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.base.Uses;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.quirk.StolenSignals;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** An open device: its driver, its blocks of memory, and the staging that its transfers reuse. */
public final class DeviceContext {
  final Driver driver;

  private final Uses uses;
  private final Set<DeviceMemory> blocks = ConcurrentHashMap.newKeySet();
  private final Queue<Staging> idle = new ArrayDeque<>();
  private final Arena pinned = Arena.ofShared();
  private final String description;

  private DeviceContext(Driver driver) {
    this.driver = driver;
    this.uses = new Uses(driver::close);
    this.description = driver.describe();
  }

  /** Takes the first driver that has a device. */
  public static DeviceContext open(DeviceChoice wanted) {
    List<String> reasons = new ArrayList<>();
    StolenSignals signals = StolenSignals.prevent(); // Drivers built on LLVM replace the handlers.
    try {
      for (Settings.DriverChoice choice : Settings.device()) {
        try {
          return new DeviceContext(
              choice == Settings.DriverChoice.CUDA ? new Cuda(wanted) : new OpenCl(wanted));
        } catch (RmaException e) {
          reasons.add(String.valueOf(e.getMessage()));
        }
      }
    } finally {
      signals.restore();
    }
    throw new RmaException(String.join("; ", reasons));
  }

  public boolean isCuda() {
    return driver instanceof Cuda;
  }

  public long largestBlock() {
    return whileOpen("allocate", driver::largestBlock);
  }

  public long handle() {
    return whileOpen("context", driver::context);
  }

  private <R> R whileOpen(String call, Supplier<R> body) {
    begin(call);
    try {
      return body.get();
    } finally {
      uses.end();
    }
  }

  private void begin(String call) {
    if (!uses.tryBegin()) {
      throw new IllegalStateException(call + " on a closed device");
    }
  }

  /** Zeroed. */
  public DeviceMemory allocate(long bytes) {
    DeviceMemory memory =
        track(
            "allocate",
            () ->
                new DeviceMemory(
                    this, driver.allocate(Math.max(bytes, 1)), bytes, DeviceMemory.Origin.OWN));
    try {
      memory.zero(); // Under OpenCL, only this finds out whether there is room.
      return memory;
    } catch (RmaException e) {
      memory.close();
      throw e;
    }
  }

  public DeviceMemory wrap(long handle, long bytes) {
    return track(
        "wrap",
        () -> {
          driver.adopt(handle, bytes);
          return new DeviceMemory(this, handle, bytes, DeviceMemory.Origin.WRAPPED);
        });
  }

  /** A block of another process of this host; null if it does not open. */
  public @Nullable DeviceMemory openShared(long[] words, long bytes) {
    long handle =
        LongStream.of(words).allMatch(word -> word == 0)
            ? 0
            : whileOpen("allocate", () -> driver.openShared(words));
    return handle == 0
        ? null
        : track(
            "allocate", () -> new DeviceMemory(this, handle, bytes, DeviceMemory.Origin.SHARED));
  }

  /** Each block keeps the driver open. */
  private DeviceMemory track(String call, Supplier<DeviceMemory> make) {
    begin(call);
    try {
      DeviceMemory memory = make.get();
      blocks.add(memory);
      return memory;
    } catch (RuntimeException | Error e) {
      uses.end();
      throw e;
    }
  }

  void freed(DeviceMemory memory) {
    blocks.remove(memory);
    uses.end();
  }

  /** Zeroed. */
  public MemorySegment pin(long bytes) {
    return whileOpen(
        "allocatePinned",
        () -> Memory.all(pinned).asSlice(driver.pin(Math.max(bytes, 1)), bytes).fill((byte) 0));
  }

  /** Whether the driver may have its address while a block is in use. */
  boolean canLend(MemorySegment segment) {
    return Loan.isFixed(segment) || segment.scope().equals(pinned.scope());
  }

  /** While a block is in use. */
  Staging takeStaging() {
    Staging staging;
    synchronized (idle) {
      staging = idle.poll();
    }
    return staging == null ? new Staging(driver) : staging;
  }

  void giveBack(Staging staging) {
    synchronized (idle) {
      idle.add(staging);
    }
  }

  /** The driver is closed when the last request or window has let go of its memory. */
  public void close() {
    pinned.close(); // First, so that no thread can touch what the driver frees.
    var _ = uses.close();
    List.copyOf(blocks).forEach(DeviceMemory::close);
  }

  @Override
  public String toString() {
    return description;
  }
}
