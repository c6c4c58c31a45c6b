package io.mpirma.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** CUDA's driver API. */
final class Cuda implements Driver {
  // From cuda.h.
  private static final int CU_STREAM_NON_BLOCKING = 1;
  private static final int CU_MEMHOSTALLOC_PORTABLE = 1;
  private static final int CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
  private static final int CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
  private static final int CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6;
  private static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
  private static final int CU_MEMORYTYPE_DEVICE = 2;
  private static final int CU_CTX_SYNC_MEMOPS = 0x80;

  private final CudaContext context;
  private final Entry copy;
  private final Entry synchronize;
  private final Deque<Runnable> releases = new ConcurrentLinkedDeque<>();

  Cuda(DeviceChoice wanted) {
    this.context = new CudaContext(wanted);
    this.copy = context.entry("cuMemcpyAsync");
    this.synchronize = context.entry("cuStreamSynchronize");
  }

  @Override
  public String describe() {
    return "CUDA device " + context.ordinal + ", " + context.deviceName();
  }

  @Override
  public long context() {
    return context.handle;
  }

  @Override
  public long largestBlock() {
    return Long.MAX_VALUE;
  }

  @Override
  public long allocate(long bytes) {
    long handle = context.ask("cuMemAlloc_v2", bytes, 0);
    try {
      keepCopiesSynchronous(handle);
      return handle;
    } catch (RmaException e) {
      free(handle, true);
      throw e;
    }
  }

  /**
   * The program's {@code cudaMemcpy} and {@code cudaMemset} may return before they end, and our
   * streams would not wait for them. This ends those under way, and has later ones end in the call.
   */
  private void keepCopiesSynchronous(long handle) {
    try (Arena arena = Arena.ofConfined()) {
      long on = arena.allocateFrom(JAVA_INT, 1).address();
      if (context.attempt("cuPointerSetAttribute", on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, handle)) {
        return;
      }
    }
    // Memory from cuMemMap has no such attribute; the context's flag covers all memory.
    long flags = context.ask("cuCtxGetFlags", 0, 0);
    if ((flags & CU_CTX_SYNC_MEMOPS) == 0) {
      context.call("cuCtxSetFlags", flags | CU_CTX_SYNC_MEMOPS);
      context.call("cuCtxSynchronize");
    }
  }

  /** The driver describes one chunk of {@code cuMemMap} at a time. */
  @Override
  public void adopt(long handle, long bytes) {
    long end = endOfBlock(handle);
    while (end - handle < bytes) {
      if (!isMappedChunk(end - 1) || !isMappedChunk(end)) {
        throw new RmaException("its block has only " + (end - handle) + " bytes from there");
      }
      end = endOfBlock(end);
    }
    keepCopiesSynchronous(handle);
  }

  /** Throws unless the address is in this device's memory. */
  private long endOfBlock(long address) {
    if (attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CU_MEMORYTYPE_DEVICE) {
      throw new RmaException("it is memory of the host");
    }
    int its = attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    if (its != context.ordinal) {
      throw new RmaException("it is on device " + its);
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment block = arena.allocate(JAVA_LONG, 2);
      context.call(
          "cuMemGetAddressRange_v2", block.address(), block.address() + Long.BYTES, address);
      return block.getAtIndex(JAVA_LONG, 0) + block.getAtIndex(JAVA_LONG, 1);
    }
  }

  private int attribute(int which, long address) {
    return (int) context.ask("cuPointerGetAttribute", which, address);
  }

  private boolean isMappedChunk(long address) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment chunk = arena.allocate(JAVA_LONG);
      boolean mapped = context.attempt("cuMemRetainAllocationHandle", chunk.address(), address);
      if (mapped) {
        context.call("cuMemRelease", chunk.get(JAVA_LONG, 0));
      }
      return mapped;
    }
  }

  @Override
  public void free(long handle, boolean own) {
    if (own) {
      context.call("cuMemFree_v2", handle);
    }
  }

  @Override
  public long handleAt(long handle, long offset) {
    return handle + offset;
  }

  @Override
  public boolean overlap(long a, long offsetInA, long b, long offsetInB, long bytes) {
    return Math.abs(a + offsetInA - b - offsetInB) < bytes;
  }

  @Override
  public long pin(long bytes) {
    long address = context.ask("cuMemHostAlloc", bytes, CU_MEMHOSTALLOC_PORTABLE);
    releases.push(() -> context.call("cuMemFreeHost", address));
    return address;
  }

  @Override
  public long newStream() {
    long stream = context.ask("cuStreamCreate", CU_STREAM_NON_BLOCKING, 0);
    releases.push(() -> context.call("cuStreamDestroy_v2", stream));
    return stream;
  }

  @Override
  public void zero(long stream, long handle, long bytes) {
    context.call("cuMemsetD8Async", handle, 0, bytes, stream);
  }

  @Override
  public void write(long stream, long from, long handle, long offset, long bytes) {
    context.call(copy, handle + offset, from, bytes, stream);
  }

  @Override
  public void read(long stream, long handle, long offset, long to, long bytes) {
    context.call(copy, to, handle + offset, bytes, stream);
  }

  @Override
  public void copy(long stream, long from, long fromOffset, long to, long toOffset, long bytes) {
    context.call(copy, to + toOffset, from + fromOffset, bytes, stream);
  }

  @Override
  public void await(long stream) {
    context.call(synchronize, stream, 0, 0, 0);
  }

  @Override
  public long[] share(long handle) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment words = arena.allocate(JAVA_LONG, SHARE_WORDS);
      context.call("cuIpcGetMemHandle", words.address(), handle);
      return words.toArray(JAVA_LONG);
    }
  }

  @Override
  public long openShared(long[] words) {
    Entry open = context.entry("cuIpcOpenMemHandle_v2");
    try (Arena arena = Arena.ofShared()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      MemorySegment handle = arena.allocateFrom(JAVA_LONG, words);
      context.call(
          open,
          () -> open.callByValue(result.address(), handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
      return result.get(JAVA_LONG, 0);
    } catch (RmaException e) {
      throw new RmaException(
          e.getMessage()
              + ". Each rank must see all of its host's GPUs, and those need peer access. Under"
              + " Slurm, ask for --gpus-per-node in place of --gpus-per-task, or add"
              + " --gres-flags=allow-task-sharing",
          e);
    }
  }

  @Override
  public void closeShared(long handle) {
    context.call("cuIpcCloseMemHandle", handle);
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
    context.release();
  }
}
