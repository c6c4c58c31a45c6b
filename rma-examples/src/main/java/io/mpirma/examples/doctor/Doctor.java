package io.mpirma.examples.doctor;

import io.mpirma.AllocationException;
import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceWindow;
import io.mpirma.examples.bench.Hosts;
import io.mpirma.examples.bench.Windows;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.device.DeviceContext;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Launcher;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.quirk.Workarounds;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** What a user runs first on a new cluster. It ships with the library, and reads its internals. */
public final class Doctor {
  private Doctor() {}

  /** Collective. Returns whether every self-check passed. */
  public static boolean run(Mpi mpi) {
    Communicator world = mpi.world();
    MpiLibrary library = MpiLibrary.loaded();
    say(world, "library", library.path());
    say(world, "version", Hosts.shortVersion(mpi));
    say(world, "ABI", library.abi());
    say(world, "launcher", Launcher.current());
    say(world, "thread level", Environment.threadLevel());
    say(world, "ranks", world.size());
    say(world, "hosts", Hosts.count(world));
    List<String> failures = new ArrayList<>();
    examine(world, false, failures);
    if (Windows.canShare(world)) {
      examine(world, true, failures);
    } else {
      say(world, "allocateShared", "not available on these ranks");
    }
    List<String> lost = AtomicsRace.failures(world, Math.max(4, 100 / world.size()));
    say(world, "atomics", lost.isEmpty() ? "every pair is atomic" : "updates are LOST");
    failures.addAll(lost);
    listDevices(world);
    Workarounds.inForce().forEach(workaround -> say(world, "workaround", workaround));
    say(
        world,
        "self-check",
        failures.isEmpty()
            ? "passed: " + SelfCheck.ELEMENTS.size() + " types between all ranks"
            : "FAILED: " + String.join(", ", failures));
    return failures.isEmpty();
  }

  private static void examine(Communicator world, boolean shared, List<String> failures) {
    String call = shared ? "allocateShared" : "allocate";
    try (Window<long[]> window = Windows.allocate(world, RmaElement.INT64, 1, shared)) {
      say(
          world,
          call,
          "%s; memory model %s; progress thread %s"
              .formatted(
                  Windows.pathOf(window),
                  window.memoryModel(),
                  MpiRuntime.running().progress().hasTasks() ? "on" : "off"));
    }
    for (RmaElement<? extends Object> element : SelfCheck.ELEMENTS) {
      long[] passed = world.allGather(SelfCheck.passes(world, element, shared) ? 1 : 0);
      for (int rank = 0; rank < passed.length; rank++) {
        if (passed[rank] == 0) {
          failures.add(element + " with " + call + " on rank " + rank);
        }
      }
    }
  }

  private static void listDevices(Communicator world) {
    try (Device gpu = Device.open(world);
        DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 1)) {
      List<Integer> direct =
          IntStream.range(0, world.size()).filter(window::isDirect).boxed().toList();
      DeviceContext context =
          (DeviceContext) Internals.field(Device.class, "context", DeviceContext.class).get(gpu);
      String own =
          "rank %d: %s; direct to ranks %s%s%s"
              .formatted(
                  world.rank(),
                  gpu,
                  direct,
                  direct.size() < world.size() ? ", staged to the rest" : "",
                  context.sharingFault().map(fault -> ": " + fault).orElse(""));
      world.gather(Codec.of(String.class), 0, own).forEach(line -> say(world, "device", line));
    } catch (AllocationException e) {
      say(world, "device", "none: " + e.getMessage());
    }
  }

  private static void say(Communicator world, String label, Object value) {
    if (world.rank() == 0) {
      System.out.printf("%-15s %s%n", label, value);
    }
  }
}
