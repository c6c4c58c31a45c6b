package io.mpirma.tests.records;

import io.mpirma.Codec;
import io.mpirma.internal.bridge.Internals;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Types of every shape that a codec takes. */
@SuppressWarnings("ArrayRecordComponent") // A codec takes them.
final class Shapes {
  enum Colour implements Tree {
    RED,
    GREEN {
      @Override
      public String toString() {
        return "a constant with a body";
      }
    }
  }

  sealed interface Tree permits Colour, Leaf, Inner {}

  record Leaf() implements Tree {}

  sealed interface Inner extends Tree {}

  record Fork(Tree left, Tree right) implements Inner {}

  record Bush(List<? extends Tree> twigs) implements Inner {}

  sealed interface Either<A, B> {}

  record Left<B, A>(A value) implements Either<A, B> {}

  record Right<A, B>(B[] values) implements Either<A, B> {}

  record Pair<A, B>(A first, B second) {}

  record Scalars(boolean z, byte b, char c, short s, int i, long j, float f, double d, long k) {}

  record Boxes(Boolean z, Byte b, Character c, Short s, Integer i, Long j, Float f, Double d) {}

  record Rows(
      boolean[] z, byte[] b, char[] c, short[] s, int[] i, long[] j, float[] f, double... d) {}

  record Everything(
      Scalars scalars,
      Boxes boxes,
      Rows rows,
      String text,
      Tree tree,
      int[][] ragged,
      List<String>[] lists,
      Set<Integer> set,
      Map<String, Set<Colour>> map,
      Optional<Pair<Long, Optional<String>>> optional,
      Either<Double, Pair<String, Colour>> either) {}

  /** Its last component is the one that nests, behind many. */
  record Chain(
      int a,
      int b,
      int c,
      int d,
      int e,
      int f,
      int g,
      int h,
      int i,
      int j,
      int k,
      int l,
      int m,
      int n,
      int o,
      int p,
      int q,
      int r,
      int s,
      int t,
      int u,
      int v,
      int w,
      int x,
      Chain next) {
    /** One that has so many links inside it. */
    static Chain ofDepth(int depth) {
      Chain chain = null;
      for (int i = 0; i <= depth; i++) {
        chain =
            new Chain(
                i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, chain);
      }
      return chain;
    }
  }

  private Shapes() {}

  static <T> byte[] encode(Codec<T> codec, T value) {
    return Internals.format(codec).toMessage(value);
  }

  static Object decode(Codec<?> codec, byte[] bytes) {
    return Internals.format(codec).fromMessage(bytes);
  }

  static <T> Object copy(Codec<T> codec, T value) {
    return decode(codec, encode(codec, value));
  }
}
