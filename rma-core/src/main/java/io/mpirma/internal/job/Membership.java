package io.mpirma.internal.job;

import io.mpirma.MpiException;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.quirk.ContextIds;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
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
  public static Membership wrap(long handle, String call) {
    MpiRuntime runtime = MpiRuntime.running();
    runtime.progress().requireOutsidePass(call);
    ProgramCode.requireNone(call);
    runtime.failure().check();
    runtime.closes.awaitThoseBefore(null);
    if (!Comms.isPlausible(handle)) {
      throw new IllegalArgumentException(
          "0x%x is not the handle of a communicator; it may be MPI_COMM_NULL or have been freed"
              .formatted(handle));
    }
    try {
      return open(handle, new Wrapping(runtime, handle, call).makeGroup(), () -> {});
    } catch (MpiException e) {
      throw ContextIds.refusal(call, Comms.rank(handle), e);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /**
   * Collective. Makes a communicator from this one's private duplicate, once {@code check} has
   * passed.
   */
  public Membership derive(Collective collective, Runnable check, LongUnaryOperator make) {
    Group parent = intragroup(collective);
    return parent.collectively(
        collective,
        () -> {
          check.run();
          return derive(parent, collective, make);
        });
  }

  /** The parts of a split run out of context ids apart, so the parent votes on the outcome. */
  private static Membership derive(Group parent, Collective collective, LongUnaryOperator make) {
    List<Long> made = new ArrayList<>();
    Group group = null;
    MpiException failure = null;
    try {
      group =
          parent.allocating(
              () -> {
                made.add(make.applyAsLong(parent.comm()));
                return new Group(parent.runtime(), made.getFirst(), parent);
              });
      made.add(group.comm());
    } catch (MpiException e) {
      failure = e;
    }
    int culprit = (int) parent.agreement().max(group == null ? parent.rank() : -1)[0];
    if (group == null || culprit >= 0) {
      made.forEach(Comms::free);
      throw ContextIds.refusal(collective, culprit, failure);
    }
    return open(made.getFirst(), group, () -> Comms.free(made.getFirst()));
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

  private static Membership open(long handle, Group group, Teardown teardown) {
    IntFunction<String> name = rank -> "Communicator[rank " + rank + " of " + group.size() + "]";
    return new Membership(
        handle, group, Resource.open(group, Collective.CLOSE_COMMUNICATOR, name, teardown));
  }
}
