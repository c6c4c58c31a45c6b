package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;

@Tag(Setup.MATRIX)
class RingMemoryTest {
  private static final int MIB = 1 << 20;

  private static long residentBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("RssAnon") || line.startsWith("RssShmem"))
        .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  /** A sender that moved whole slots would map them all, or hold a copy of one. */
  @OnEachPath
  void onlyTheReceiverHoldsALaneAndAMessageCostsItsOwnLength(Access access) {
    Ranks.run(
        4,
        world -> {
          access.select();
          Ring.safe(world, List.of()).close(); // MPI's own first-time costs.
          long before = residentBytes();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 2, 100 * MIB)))) {
            if (world.rank() == 0) {
              ring.send(1, new byte[1]);
              ring.send(1, new byte[1]);
            }
            world.barrier();
            assertThat(ring.poll()).hasSize(world.rank() == 1 ? 2 : 0);
            long grown = residentBytes() - before;
            assertThat(Math.round(grown / (100.0 * MIB))).isEqualTo(world.rank() == 1 ? 2 : 0);
          }
        });
  }

  @OnEachPath
  void sendPollAndAckAllocateNothing(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 4, 5000)))) {
            byte[] payload = new byte[5000];
            Ring.Handler handler = (origin, sequence, _, _) -> ring.ack(origin, sequence);
            Runnable work =
                () -> {
                  for (int i = 0; i < Setup.scaled(600, 60); i++) {
                    ring.send(0, payload, 0, 64);
                    ring.send(0, payload, 0, 64);
                    ring.send(0, payload);
                    ring.poll(handler);
                  }
                };
            assertThat(Threads.leastAllocation(work)).isZero();
          }
        });
  }
}
