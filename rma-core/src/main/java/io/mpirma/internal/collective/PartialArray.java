package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import java.lang.reflect.Array;
import java.util.EnumMap;
import java.util.Map;

/** A short array on its way to being reduced: a copy, since the call may yet be refused. */
final class PartialArray implements Payload {
  private final Map<ElementType, Object> copies = new EnumMap<>(ElementType.class);
  private ElementType type = ElementType.INT8;
  private Reduction reduction = Reduction.SUM;
  private Object copy = new byte[0];
  private int length;

  Payload start(ElementType of, Object values, Reduction by) {
    type = of;
    reduction = by;
    length = Array.getLength(values);
    Object kept = copies.get(of);
    if (kept == null || Array.getLength(kept) < length) {
      kept = of.newArray(length);
      copies.put(of, kept);
    }
    copy = kept;
    System.arraycopy(values, 0, copy, 0, length);
    return this;
  }

  void finish(Object values) {
    System.arraycopy(copy, 0, values, 0, length);
  }

  @Override
  public int bytes() {
    return length * type.bytes;
  }

  @Override
  public void write(long to) {
    type.write(copy, 0, length, to);
  }

  @Override
  public void merge(long from, int bytes) {
    Arithmetic.combine(type, reduction, from, copy, 0, length);
  }

  @Override
  public void replace(long from, int bytes) {
    type.read(from, copy, 0, length);
  }
}
