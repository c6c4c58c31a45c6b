package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A long run of elements on its way to or from one peer. */
abstract sealed class Part permits FramedPart, BlockPart {
  final Agreement agreement;
  final int peer;
  final Elements elements;

  /** The elements that have left, or have been stored. */
  long done;

  Part(Agreement agreement, int peer, Elements elements) {
    this.agreement = agreement;
    this.peer = peer;
    this.elements = elements;
  }

  /** Does not wait. Returns whether anything has moved. */
  abstract boolean send();

  /** As {@link #send}. With a reduction, what comes is reduced into the elements. */
  abstract boolean receive(@Nullable Reduction reduction);

  /** The collective ends before this part has. */
  void abandon() {}

  final void store(long from, int count, @Nullable Reduction reduction) {
    if (reduction == null) {
      elements.write(from, done, count);
    } else {
      elements.combine(reduction, from, done, count, agreement.scratch);
    }
  }
}
