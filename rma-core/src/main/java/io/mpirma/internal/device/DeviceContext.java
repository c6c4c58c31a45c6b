package io.mpirma.internal.device;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.base.Uses;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.quirk.StolenSignals;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** An open device: its driver, its blocks of memory, and the staging that its transfers reuse. */
public final class DeviceContext {
  final Driver driver;
  final StagingPool staging;

  private final Uses uses;
  private final Set<DeviceMemory> blocks = ConcurrentHashMap.newKeySet();
  private final Arena pinned = Arena.ofShared();
  private final String description;
  private volatile @Nullable String sharingFault;

  private DeviceContext(Driver driver) {
    this.driver = driver;
    this.staging = new StagingPool(driver);
    this.uses = new Uses(driver::close);
    this.description = driver.describe();
  }

  /** Takes the first driver that has a device, also if it then refuses that. */
  public static DeviceContext open(DeviceChoice wanted) {
    List<String> reasons = new ArrayList<>();
    StolenSignals signals = StolenSignals.prevent(); // Drivers built on LLVM replace the handlers.
    try {
      for (Settings.DriverChoice choice : Settings.device()) {
        try {
          return new DeviceContext(
              choice == Settings.DriverChoice.CUDA ? new Cuda(wanted) : new OpenCl(wanted));
        } catch (NoDeviceException e) {
          reasons.add(String.valueOf(e.getMessage()));
        }
      }
    } finally {
      signals.restore();
    }
    throw new NoDeviceException(String.join("; ", reasons));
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

  /** The words by which another process opens a block; all zero if it cannot be shared. */
  public long[] share(DeviceMemory memory) {
    try {
      return driver.share(memory.handle);
    } catch (RmaException e) {
      sharingFault = e.getMessage();
      return new long[Driver.SHARE_WORDS];
    }
  }

  /** A block of another process of this host; null if it does not open. */
  public @Nullable DeviceMemory openShared(long[] words, long bytes) {
    if (LongStream.of(words).allMatch(word -> word == 0)) {
      return null;
    }
    try {
      return track(
          "allocate",
          () ->
              new DeviceMemory(this, driver.openShared(words), bytes, DeviceMemory.Origin.SHARED));
    } catch (RmaException e) {
      sharingFault = e.getMessage();
      return null;
    }
  }

  /** Why the last block that could not be shared or opened could not, with the cure. */
  public Optional<String> sharingFault() {
    return Optional.ofNullable(sharingFault);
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
