package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.ElementType;
import java.lang.reflect.Array;

/** An array that is used again for as long as its type and length serve. */
final class Scratch {
  private final Elements view = new Elements();
  private Object array = new byte[0];

  /** Good until the next call. */
  Elements of(ElementType type, int count) {
    if (!type.isCarriedBy(array) || Array.getLength(array) < count) {
      array = type.newArray(count);
    }
    return view.set(type, array, 0, count);
  }
}
