package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Transport;
import java.util.ArrayDeque;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A part that MPI moves, in blocks. Both ends know their size, so each end chooses for itself
 * whether MPI gets the caller's memory or a buffer, whose copy overlaps the other blocks.
 *
 * <p>MPI gets only memory that nobody can free. A call may end by a peer's failure or a timeout
 * while MPI still has a block; a transfer cannot be taken back, nor an arena be kept from closing.
 */
final class BlockPart extends Part {
  /** Open MPI sends so much over TCP without a handshake, which costs as much as 100 KiB do. */
  static final int SMALL_BYTES = 63 * 1024;

  /** Shorter ones pay for more handshakes, and the buffers of longer ones crowd the cache. */
  static final int LARGE_BYTES = 768 * 1024;

  /** Where no rank needs a buffer. */
  private static final int IN_PLACE_BYTES = 16 << 20;

  /** Above this, one handshake costs less than many small blocks. */
  private static final int LONGEST_IN_SMALL_BLOCKS = 512 * 1024;

  private static final int SMALL_UNDER_WAY = 4;
  private static final int LARGE_UNDER_WAY = 2;

  private static final class Block implements Runnable {
    final int count;
    final long address;
    final boolean buffered;
    boolean ended;

    Block(int count, long address, boolean buffered) {
      this.count = count;
      this.address = address;
      this.buffered = buffered;
    }

    @Override
    public void run() {
      ended = true;
    }
  }

  private final Transport transport;
  private final BlockBuffers buffers;
  private final int underWay;
  private final long each;
  private final Queue<Block> blocks = new ArrayDeque<>(SMALL_UNDER_WAY);
  private long begun;

  BlockPart(Agreement agreement, int peer, Elements elements) {
    super(agreement, peer, elements);
    boolean small = elements.bytes() <= LONGEST_IN_SMALL_BLOCKS;
    this.transport = agreement.channel.transport();
    this.buffers = small ? agreement.smallBuffers : agreement.largeBuffers;
    this.underWay = small ? SMALL_UNDER_WAY : LARGE_UNDER_WAY;
    int large = agreement.areAllInPlace() ? IN_PLACE_BYTES : LARGE_BYTES;
    this.each = (small ? SMALL_BYTES : large) / elements.type.bytes;
  }

  @Override
  boolean send() {
    if (!mayBegin()) {
      return endOldest(false, null);
    }
    long index = begun;
    Block block = begin(elements.fixedAddress());
    if (block.buffered) {
      elements.read(index, block.count, block.address);
    }
    transport.sendInPlace(peer, block.address, bytes(block), block);
    return true;
  }

  @Override
  boolean receive(@Nullable Reduction reduction) {
    boolean began = mayBegin();
    while (mayBegin()) {
      Block block = begin(reduction == null ? elements.fixedAddress() : 0);
      transport.receiveInPlace(peer, block.address, bytes(block), block);
    }
    return began || endOldest(true, reduction);
  }

  private boolean mayBegin() {
    return begun < elements.count && blocks.size() < underWay;
  }

  /** With a {@code base} of 0, in a buffer. */
  private Block begin(long base) {
    int width = elements.type.bytes;
    int count = (int) Math.min(elements.count - begun, each);
    Block block = new Block(count, base == 0 ? buffers.take() : base + begun * width, base == 0);
    blocks.add(block);
    begun += count;
    return block;
  }

  private boolean endOldest(boolean received, @Nullable Reduction reduction) {
    Block block = blocks.element();
    if (!block.ended) {
      transport.flush();
    }
    if (!block.ended) {
      return false;
    }
    if (block.buffered) {
      if (received) {
        store(block.address, block.count, reduction);
      }
      buffers.give(block.address);
    }
    blocks.remove();
    done += block.count;
    return true;
  }

  private long bytes(Block block) {
    return (long) block.count * elements.type.bytes;
  }

  /** MPI may go on using the blocks that are under way, so their memory leaks. */
  @Override
  void abandon() {
    if (blocks.stream().anyMatch(block -> !block.buffered)) {
      elements.leak();
    }
  }
}
