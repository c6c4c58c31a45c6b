package io.mpirma.examples.device;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.examples.Plate;
import io.mpirma.examples.Refusal;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The heat example on bands of rows in device memory. Halos travel while the inner kernel runs.
 * They arrive in buffers of their own: under OpenCL the library may not write any part of a buffer
 * that a kernel is using, though both may read it.
 */
public final class DeviceHeat {
  private static final int UP = 0;
  private static final int DOWN = 1;

  private DeviceHeat() {}

  /** Returns false, on rank 0, unless the result equals the serial one bit for bit. */
  public static boolean run(Communicator world, Device gpu, int size, int steps) {
    if (gpu.isCuda()) {
      throw new Refusal("heat's kernel is OpenCL; leave out -Dio.mpirma.device=cuda");
    }
    long lacking = world.allReduce(HeatKernel.hasDoubles(gpu) ? -1 : world.rank(), Reduction.MAX);
    if (lacking >= 0) {
      throw new Refusal(
          "rank " + lacking + "'s device has no doubles (cl_khr_fp64); leave out --device");
    }
    int first = (int) ((long) size * world.rank() / world.size());
    int rows = (int) ((long) size * (world.rank() + 1) / world.size()) - first;
    int width = size + 2;
    double[] band = Plate.rows(size, first, rows + 2);
    MemorySegment cells = MemorySegment.ofArray(band);
    long row = (long) width * Double.BYTES;

    long start = System.nanoTime();
    try (HeatKernel kernel = new HeatKernel(gpu, width);
        DeviceBuffer even = gpu.allocate(cells.byteSize());
        DeviceBuffer odd = gpu.allocate(cells.byteSize());
        DeviceBuffer above = gpu.allocate(row);
        DeviceBuffer below = gpu.allocate(row);
        ProgressEngine engine = ProgressEngine.start(world);
        Exchange evenHalos = halos(world, engine, even, above, below);
        Exchange oddHalos = halos(world, engine, odd, above, below)) {
      even.copyFrom(cells);
      odd.copyFrom(cells);
      above.copyFrom(cells.asSlice(0, row)); // At the plate's edge no halo replaces these.
      below.copyFrom(cells.asSlice((rows + 1) * row, row));
      for (int step = 0; step < steps; step++) {
        Exchange halos = step % 2 == 0 ? evenHalos : oddHalos;
        DeviceBuffer now = step % 2 == 0 ? even : odd;
        DeviceBuffer next = step % 2 == 0 ? odd : even;
        halos.start();
        kernel.start(now, next, 2, rows); // Needs no halo, and so runs while they travel.
        halos.await();
        kernel.copy(above, now, 0);
        kernel.copy(below, now, (rows + 1) * row);
        kernel.start(now, next, 1, 2);
        kernel.start(now, next, rows, rows + 1);
        kernel.finish();
      }
      (steps % 2 == 0 ? even : odd).copyTo(cells);
    }
    long nanos = System.nanoTime() - start;

    double[] inner =
        IntStream.range(width, (rows + 1) * width)
            .filter(i -> i % width > 0 && i % width <= size)
            .mapToDouble(i -> band[i])
            .toArray();
    List<double[]> bands = world.gather(RmaElement.FLOAT64, 0, inner);
    return world.rank() != 0
        || Plate.check(
            Plate.cells(size),
            bands.stream().flatMapToDouble(Arrays::stream).toArray(),
            size,
            steps,
            nanos);
  }

  private static Exchange halos(
      Communicator world,
      ProgressEngine engine,
      DeviceBuffer band,
      DeviceBuffer above,
      DeviceBuffer below) {
    int me = world.rank();
    long row = above.byteSize();
    Exchange.Builder links = Exchange.builder(engine);
    if (me > 0) {
      links.send(me - 1, UP, band.slice(row, row)).receive(me - 1, DOWN, above);
    }
    if (me < world.size() - 1) {
      links
          .send(me + 1, DOWN, band.slice(band.byteSize() - 2 * row, row))
          .receive(me + 1, UP, below);
    }
    return links.build();
  }
}
