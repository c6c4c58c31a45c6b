package io.mpirma.tests.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which peers a plain {@code allocate} reaches directly, and that the paths agree. */
@Tag(Setup.MATRIX)
class PathTest {
  @ParameterizedTest
  @ValueSource(ints = {3, 4})
  void theRanksOfThisHostAreReachedDirectly(int ranks) {
    Ranks.run(
        ranks,
        world -> {
          int me = world.rank();
          String path;
          if (!Setup.isNetwork()) {
            path = ", direct( \\(osc \\w+\\))?]";
          } else if (Setup.spansHosts() && me % 2 + 2 < ranks) {
            path = "direct to ranks %d, %d; MPI calls".formatted(me % 2, me % 2 + 2);
          } else {
            path = "direct to rank %d; MPI calls".formatted(me);
          }
          try (Window.OfLong window = Access.DEFAULT.longs(world, 1);
              Ring ring = Ring.safe(world, List.of())) {
            assertThat(window.toString()).containsPattern(path);
            assertThat(ring.toString()).containsPattern(path);
          }
        });
  }

  /** On two hosts, ranks 0 and 2 share one and rank 1 is on the other. */
  @ParameterizedTest
  @ValueSource(ints = {3, 4})
  void aThirdRankSeesAPutOnceItSeesTheAddThatFollowedIt(int ranks) {
    Ranks.run(
        ranks,
        world -> {
          try (Window.OfLong window = Access.DEFAULT.longs(world, 513)) {
            long[] data = new long[512];
            for (long round = 1; round <= Setup.scaled(500, 30); round++) {
              if (world.rank() == 0) {
                Arrays.fill(data, round);
                window.put(2, 1, data);
                window.fetchAdd(2, 0, 1);
              } else if (world.rank() == 1) {
                while (window.fetchAdd(2, 0, 0) < round) {
                  Thread.sleep(0, 1);
                }
                window.get(2, 1, data);
                assertThat(data).containsOnly(round);
              }
              world.barrier();
            }
          }
        });
  }

  @Test
  void aPutToTheOtherHostCrossesTheLinkAndOneToThisHostDoesNot() {
    assumeTrue(Setup.spansHosts(), "needs two hosts");
    int size = 4 << 20;
    Ranks.run(
        3,
        world -> {
          try (Window<byte[]> window = Access.DEFAULT.allocate(world, RmaElement.INT8, size);
              Ring ring =
                  Ring.safe(world, List.of(new Lane(0, 1, 1, size), new Lane(0, 2, 1, size)))) {
            ring.discard();
            byte[] data = new byte[size];
            for (int to : List.of(1, 2)) {
              for (Runnable move :
                  List.<Runnable>of(() -> window.put(to, 0, data), () -> ring.send(to, data))) {
                long sent = bytesSentBy(world, move);
                if (world.rank() == 0 && to == 1) {
                  assertThat(sent).isGreaterThanOrEqualTo(size);
                } else if (world.rank() == 0) {
                  assertThat(sent).isLessThan(size / 16);
                }
              }
            }
          }
        });
  }

  /** What leaves this host while rank 0 does the work. */
  private static long bytesSentBy(Communicator world, Runnable work) throws IOException {
    Path counter = Path.of("/sys/class/net/eth0/statistics/tx_bytes");
    long before = Long.parseLong(Files.readString(counter).strip());
    if (world.rank() == 0) {
      work.run();
    }
    world.barrier();
    return Long.parseLong(Files.readString(counter).strip()) - before;
  }
}
