package io.mpirma.internal.collective;

import io.mpirma.Reduction;

/**
 * A short array on its way to being reduced: in a copy, for as long as the call may yet be refused.
 */
final class PartialArray implements Payload {
  private final Scratch copies = new Scratch();
  private final Scratch scratch;

  private Elements values = new Elements();
  private Elements current = values;
  private Reduction reduction = Reduction.SUM;

  PartialArray(Scratch scratch) {
    this.scratch = scratch;
  }

  Payload start(Elements of, Reduction by) {
    values = of;
    current = of;
    reduction = by;
    return this;
  }

  void finish() {
    if (!current.equals(values)) {
      current.copyTo(0, values, 0, values.count);
    }
  }

  @Override
  public long bytes() {
    return values.bytes();
  }

  @Override
  public void write(long offset, long to, int bytes) {
    current.read(0, (int) values.count, to);
  }

  @Override
  public void merge(long from, int bytes, boolean last) {
    if (!last && current.equals(values)) {
      current = copies.of(values.type, (int) values.count);
      values.copyTo(0, current, 0, values.count);
    }
    current.combine(reduction, from, 0, (int) values.count, scratch);
  }

  @Override
  public void replace(long from, long offset, int bytes) {
    current = values;
    values.write(from, 0, (int) values.count);
  }
}
