package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A part that goes through shared memory, in the channel's frames. */
final class FramedPart extends Part {
  private final Channel channel;

  FramedPart(Agreement agreement, int peer, Elements elements) {
    super(agreement, peer, elements);
    this.channel = agreement.channel;
  }

  @Override
  boolean send() {
    int width = elements.type.bytes;
    int count = (int) Math.min(elements.count - done, channel.largestFrame(peer) / width);
    long frame = channel.reserve(peer, count * width);
    if (frame != 0) {
      elements.read(done, count, frame);
      channel.send(peer, 0, count * width);
      done += count;
    }
    return frame != 0;
  }

  @Override
  boolean receive(@Nullable Reduction reduction) {
    long frame = channel.peek(peer);
    if (frame != 0) {
      int count = Frame.bytes(frame) / elements.type.bytes;
      store(frame, count, reduction);
      channel.release(peer);
      done += count;
    }
    return frame != 0;
  }
}
