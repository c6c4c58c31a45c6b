package io.mpirma.examples.device;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.device.Device;
import io.mpirma.examples.Refusal;

/** How the programs open their device. */
public final class Devices {
  private Devices() {}

  /** Collective. Says which device each rank has, or refuses without a stack trace. */
  @SuppressWarnings("required.method.not.called") // The caller closes it.
  public static Device open(Communicator world) {
    try {
      Device gpu = Device.open(world);
      System.out.println("rank " + world.rank() + " uses " + gpu);
      return gpu;
    } catch (AllocationException e) {
      throw new Refusal("--device: " + e.getMessage());
    }
  }
}
