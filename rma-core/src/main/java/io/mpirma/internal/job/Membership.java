package io.mpirma.internal.job;

import io.mpirma.internal.ffi.Comms;
import java.util.function.LongUnaryOperator;

/**
 * What stands behind a public communicator.
 *
 * @param handle the communicator that the user may pass to other MPI code
 * @param group its private duplicate
 * @param resource how it is closed
 */
public record Membership(long handle, Group group, Resource resource) {
  /** Collective. Wraps a communicator that stays its owner's. */
  public static Membership wrap(long handle) {
    Progress.refuseOnOwnThread("Communicator.fromHandle()");
    Lifecycle.requireRunning();
    if (!Comms.isPlausible(handle)) {
      throw new IllegalArgumentException(
          "0x%x is not the handle of a communicator; it may be MPI_COMM_NULL or have been freed"
              .formatted(handle));
    }
    return open(handle, new Object(), false);
  }

  /** Collective. Makes a communicator from this one's private duplicate. */
  public Membership derive(Collective collective, LongUnaryOperator make) {
    Group parent = intragroup(collective);
    return parent.collectively(
        collective, () -> open(make.applyAsLong(parent.comm()), parent.family(), true));
  }

  /** The group, if this communicator is open. */
  public Group openGroup(Object call) {
    if (resource.isClosed()) {
      throw new IllegalStateException(call + " on a closed communicator");
    }
    return group;
  }

  /** The group, if this communicator is open and not an intercommunicator. */
  public Group intragroup(Collective collective) {
    String refusal = openGroup(collective).refusalAsIntercommunicator();
    if (refusal != null) {
      throw new IllegalStateException(collective + ": " + refusal);
    }
    return group;
  }

  private static Membership open(long handle, Object family, boolean owned) {
    Group group = new Group(handle, family);
    group.agreeOnOrder();
    Resource.Teardown teardown =
        new Resource.Teardown() {
          @Override
          public void stop() {}

          @Override
          public void free() {
            if (owned) {
              Comms.free(handle);
            }
          }
        };
    return new Membership(
        handle, group, Resource.open(group, Collective.CLOSE_COMMUNICATOR, teardown));
  }
}
