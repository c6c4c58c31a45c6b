package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.mpirma.RmaElement;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.examples.device.Devices;
import java.lang.foreign.MemorySegment;

/** As {@link PingPong}, from one device to another. The host reads the count, and adds the 1. */
public final class DevicePingPong {
  private DevicePingPong() {}

  /** With a count of 0, makes 5,000 round trips. */
  @SuppressWarnings("required.method.not.called") // A ball gives back the buffer that it got.
  public static void run(Bench bench, int count) {
    bench.requireTwoRanks();
    int total = count > 0 ? count : bench.quick() ? 20 : 5_000;
    int peer = 1 - bench.rank();
    try (Device gpu = Devices.open(bench.world());
        DeviceWindow<int[]> window = DeviceWindow.allocate(gpu, RmaElement.INT32, 1);
        DeviceBuffer out = gpu.allocate(Integer.BYTES);
        DeviceBuffer in = gpu.allocate(Integer.BYTES);
        ProgressEngine engine = ProgressEngine.start(bench.world())) {
      Ball byWindow = new Ball(gpu.allocatePinned(Integer.BYTES), bench.rank());
      Ball byEngine = new Ball(gpu.allocatePinned(Integer.BYTES), bench.rank());
      RoundTrips trips = new RoundTrips(bench, "pingpong");
      trips.add(
          "window",
          () -> window.put(peer, 0, byWindow.toThrow(out)),
          () -> {
            for (int idle = 0; !byWindow.hasChanged(window.local()); idle++) {
              Spin.pause(idle);
            }
            byWindow.caught(window.local());
          });
      trips.add(
          "engine",
          () -> engine.send(peer, 0, byEngine.toThrow(out)).join(),
          () -> {
            engine.receive(peer, 0, in).join();
            byEngine.caught(in);
          });
      trips.addC(Integer.BYTES, false).run(total);
      bench
          .report()
          .table(
              "ping-pong, one way",
              "%s, on %s; %d round trips"
                  .formatted(window.isDirect(peer) ? "direct" : "staged", gpu, total),
              "C: MPI_Send and MPI_Recv, from host memory");
      PingPong.report(bench, trips);
    }
  }

  /** The count, as this rank last caught it. */
  private static final class Ball {
    private final MemorySegment host;
    private int last;
    private int expected;

    Ball(MemorySegment host, int rank) {
      this.host = host;
      this.expected = 2 - rank;
    }

    DeviceBuffer toThrow(DeviceBuffer out) {
      host.set(JAVA_INT, 0, last + 1);
      out.copyFrom(host);
      return out;
    }

    boolean hasChanged(DeviceBuffer in) {
      in.copyTo(host);
      return host.get(JAVA_INT, 0) != last;
    }

    void caught(DeviceBuffer in) {
      in.copyTo(host);
      Bench.check(host.get(JAVA_INT, 0) == expected, "ping-pong");
      last = expected;
      expected += 2;
    }
  }
}
