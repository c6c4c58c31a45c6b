package io.mpirma.tests.collective;

import io.mpirma.Communicator;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Ranks;
import java.util.List;

/** The two ways in which a communicator's collectives travel within a host. */
final class Links {
  private Links() {}

  /**
   * Runs {@code body} on a new communicator that uses MPI throughout, and on one that shares
   * memory.
   */
  static void onEach(Communicator world, Ranks.Body body) throws Exception {
    for (Access access : List.of(Access.CALLS, Access.DEFAULT)) {
      access.select();
      try (Communicator comm = world.duplicate()) {
        for (int i = 0; i < 20; i++) {
          comm.barrier(); // Only a communicator in steady use gets shared memory.
        }
        body.run(comm);
      }
    }
  }
}
