package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;

/** Dynamic load balancing: ranks claim tiles with fetchAdd and put pixels into rank 0's window. */
public final class Mandelbrot {
  /** A tile is a band of whole rows, so that it is one put. */
  private static final int TILE_ROWS = 4;

  private static final int ITERATIONS = 500;

  private Mandelbrot() {}

  /** Returns false, on rank 0, unless both ways of splitting give the serial picture. */
  public static boolean run(Communicator world, int size, Path png) throws IOException {
    // The serial picture comes first, and warms every rank's JIT for the timed ones.
    int[] serial = pixels(size, 0, world.rank() == 0 ? size : Math.min(size, 200));
    boolean right = Arrays.equals(draw(world, size, false), serial);
    int[] picture = draw(world, size, true);
    if (world.rank() != 0) {
      return true;
    }
    right &= Arrays.equals(picture, serial);
    BufferedImage image = new BufferedImage(size, size, BufferedImage.TYPE_INT_RGB);
    image.setRGB(0, 0, size, size, picture, 0, size);
    ImageIO.write(image, "png", png.toFile());
    System.out.println("wrote " + png + (right ? ": equal to" : ": NOT") + " the serial result");
    return right;
  }

  /** Returns the picture on rank 0. */
  private static int[] draw(Communicator world, int size, boolean dynamic) {
    int me = world.rank();
    long tiles = Math.ceilDiv(size, TILE_ROWS);
    try (Window.OfLong next = Window.allocate(world, RmaElement.INT64, me == 0 ? 1 : 0);
        Window.OfInt image =
            Window.allocate(world, RmaElement.INT32, me == 0 ? (long) size * size : 0)) {
      long start = System.nanoTime();
      long drawn = 0;
      long tile = dynamic ? next.fetchAdd(0, 0, 1) : tiles * me / world.size();
      long end = dynamic ? tiles : tiles * (me + 1) / world.size();
      for (; tile < end; tile = dynamic ? next.fetchAdd(0, 0, 1) : tile + 1, drawn++) {
        int row = (int) tile * TILE_ROWS;
        image.put(0, (long) row * size, pixels(size, row, Math.min(row + TILE_ROWS, size)));
      }
      long[] counts = world.allGather(drawn); // Also a barrier: every put is now complete.
      if (me == 0) {
        System.out.printf(
            "%-7s %6.0f ms, tiles per rank %s%n",
            dynamic ? "dynamic" : "static",
            (System.nanoTime() - start) / 1e6,
            Arrays.toString(counts));
      }
      int[] picture = new int[(int) image.length()];
      image.get(me, 0, picture);
      return picture;
    }
  }

  private static int[] pixels(int size, int fromRow, int toRow) {
    return IntStream.range(fromRow * size, toRow * size)
        .map(i -> color(-1.6 + 2.1 * (i % size) / size, 1.7 - 2.1 * Math.floorDiv(i, size) / size))
        .toArray();
  }

  private static int color(double re, double im) {
    double x = 0;
    double y = 0;
    for (int i = 0; i < ITERATIONS; i++) {
      double nextX = x * x - y * y + re;
      y = 2 * x * y + im;
      x = nextX;
      if (x * x + y * y > 4) {
        return Color.HSBtoRGB(0.6f + (float) i / 90, 0.7f, Math.min(1, (float) (i + 1) / 15));
      }
    }
    return 0;
  }
}
