package io.mpirma.async;

import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.ReceiveBuffer;
import io.mpirma.internal.channel.SendBuffer;
import io.mpirma.internal.ffi.Memory;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Accepted messages that MPI moves as blocks, a few at a time. An end whose memory can neither move
 * nor be freed gives MPI that memory. Any other end copies one block while the others travel, so
 * MPI never has an address that the program can free.
 */
final class BlockStreams {
  /** Under way at once, from one rank to another. */
  private static final int DEPTH = 3;

  /** Within a host MPI copies a block inside one call, during which this rank answers nobody. */
  private static final int IN_PLACE_BYTES = 16 << 20;

  // For an end that copies. Each block costs a round trip.
  private static final int LEAST_COPIED_BYTES = 256 << 10;
  private static final int MOST_COPIED_BYTES = 1 << 20;

  /** Within a host, a shorter message is always faster as frames. */
  static final int LEAST_NEAR_BYTES = 2 << 20;

  private final Channel channel;
  private final int rank;
  private final Map<Integer, Stream> sends = new HashMap<>();
  private final Map<Integer, Stream> receives = new HashMap<>();
  private int messages;
  private boolean moved;

  BlockStreams(Channel channel, int rank) {
    this.channel = channel;
    this.rank = rank;
  }

  /**
   * The size of a message's blocks, or 0 for frames in shared memory. Those are copied twice, but
   * by two cores at once, so MPI's one copy wins only if this rank is {@code sending} too.
   */
  int blockBytes(Arrival message, boolean bothInPlace, boolean sending) {
    if (channel.isNear(message.source)) {
      return bothInPlace && sending && message.source != rank && message.bytes >= LEAST_NEAR_BYTES
          ? IN_PLACE_BYTES
          : 0;
    }
    return bothInPlace
        ? IN_PLACE_BYTES
        : Math.clamp(message.bytes / 8, LEAST_COPIED_BYTES, MOST_COPIED_BYTES);
  }

  // Both ends of a pair call these in the order of its acceptances.

  void send(int peer, SendBuffer from, int bytes, int blockBytes, Runnable then) {
    add(sends, peer, new Message(from, null, bytes, blockBytes, then));
  }

  void receive(int peer, ReceiveBuffer into, int bytes, int blockBytes, Runnable then) {
    add(receives, peer, new Message(into, into, bytes, blockBytes, then));
  }

  private void add(Map<Integer, Stream> streams, int peer, Message message) {
    Stream stream = streams.computeIfAbsent(peer, Stream::new);
    messages++;
    stream.waiting.add(message);
    stream.advance();
  }

  boolean isIdle() {
    return messages == 0;
  }

  /** Returns whether a block has ended since the last call. */
  boolean advance() {
    if (messages > 0) {
      channel.flush();
    }
    boolean any = moved;
    moved = false;
    return any;
  }

  private static final class Message {
    final SendBuffer buffer;

    /** Null for a send. */
    final @Nullable ReceiveBuffer into;

    final int bytes;
    final int blockBytes;
    final Runnable then;
    int started;

    /** Room for its copied blocks. If the engine fails it leaks, as MPI may still use it. */
    long staging;

    Message(
        SendBuffer buffer, @Nullable ReceiveBuffer into, int bytes, int blockBytes, Runnable then) {
      this.buffer = buffer;
      this.into = into;
      this.bytes = bytes;
      this.blockBytes = blockBytes;
      this.then = then;
    }

    Block nextBlock() {
      int offset = started;
      int length = Math.min(blockBytes, bytes - offset);
      started += length;
      long fixed = buffer.fixedAddress();
      if (fixed != 0) {
        return new Block(this, offset, length, fixed + offset, false);
      }
      if (staging == 0) {
        staging = Memory.allocate(Math.min(bytes, DEPTH * blockBytes));
      }
      return new Block(this, offset, length, staging + offset % (DEPTH * blockBytes), true);
    }
  }

  private static final class Block {
    final Message message;
    final int offset;
    final int bytes;
    final long address;
    final boolean copied;
    boolean ended;

    Block(Message message, int offset, int bytes, long address, boolean copied) {
      this.message = message;
      this.offset = offset;
      this.bytes = bytes;
      this.address = address;
      this.copied = copied;
    }
  }

  /** One direction of one pair. MPI may end its blocks in any order; they are retired in theirs. */
  private final class Stream {
    final int peer;
    final Queue<Message> waiting = new ArrayDeque<>(2);
    final Queue<Block> underWay = new ArrayDeque<>(DEPTH);

    Stream(int peer) {
      this.peer = peer;
    }

    void advance() {
      for (Block block; (block = underWay.peek()) != null && block.ended; ) {
        retire(underWay.remove());
      }
      for (Message message; underWay.size() < DEPTH && (message = waiting.peek()) != null; ) {
        start(message.nextBlock());
        if (message.started == message.bytes) {
          waiting.remove();
        }
      }
    }

    private void start(Block block) {
      underWay.add(block);
      Runnable then =
          () -> {
            block.ended = true;
            moved = true;
            advance();
          };
      if (block.message.into != null) {
        channel.transport().receiveInPlace(peer, block.address, block.bytes, then);
        return;
      }
      if (block.copied) {
        block.message.buffer.read(block.offset, block.address, block.bytes);
      }
      channel.transport().sendInPlace(peer, block.address, block.bytes, then);
    }

    private void retire(Block block) {
      Message message = block.message;
      if (block.copied && message.into != null) {
        message.into.write(block.address, block.offset, block.bytes);
      }
      if (block.offset + block.bytes == message.bytes) {
        Memory.free(message.staging);
        messages--;
        message.then.run();
      }
    }
  }
}
