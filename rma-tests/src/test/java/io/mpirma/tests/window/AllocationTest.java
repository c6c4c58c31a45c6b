package io.mpirma.tests.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One rank's fault is every rank's exception, and the next allocation works. */
@Tag(Setup.MATRIX)
class AllocationTest {
  static void assertRefused(Communicator world, ThrowingCallable allocation, String... message) {
    assertThatThrownBy(allocation)
        .isInstanceOf(AllocationException.class)
        .hasMessageContainingAll(message);
    try (Window.OfInt next = Window.allocate(world, RmaElement.INT32, 1)) {
      next.fetchAdd(0, 0, 1);
      world.barrier();
      assertThat(next.get(0, 0)).isEqualTo(world.size());
    }
  }

  @Test
  void typesThatDifferOnlyInSignAreRefused() {
    Ranks.run(
        4,
        world -> {
          RmaElement.OfLong element = world.rank() == 2 ? RmaElement.UINT64 : RmaElement.INT64;
          assertRefused(world, () -> Window.allocate(world, element, 4), "rank 2 asks for UINT64");
        });
  }

  @ParameterizedTest
  @CsvSource({
    "-1, rank 3 asks for -1 INT64 elements",
    "9223372036854775807, rank 3 asks for 9223372036854775807 INT64 elements",
    "2305843009213693952, a length runs from 0 to",
    "140737488355328, rank 3 asks for 1.0 PiB"
  })
  void anImpossibleLengthIsRefused(long length, String message) {
    Ranks.run(
        4,
        world ->
            assertRefused(
                world,
                () -> Window.allocate(world, RmaElement.INT64, world.rank() == 3 ? length : 4),
                message));
  }

  @Test
  void sharingWhereRanksShareNoMemoryIsRefused() {
    assumeTrue(Setup.isNetwork(), "these ranks share memory");
    Ranks.run(
        4,
        world ->
            assertRefused(
                world,
                () -> Window.allocateShared(world, RmaElement.INT8, 1),
                "use allocate",
                Setup.spansHosts() ? "on one host" : "rank"));
  }

  @Test
  void theRanksOfEachHostCanShare() {
    assumeFalse(Setup.NAME.matches("tcp|ucx"), "with osc ucx alone there are no shared windows");
    Ranks.run(
        4,
        world -> {
          try (Communicator host = world.splitByHost();
              Window.OfInt window = Window.allocateShared(host, RmaElement.INT32, 1)) {
            window.fetchAdd(0, 0, 1);
            host.barrier();
            assertThat(window.get(0, 0)).isEqualTo(Setup.spansHosts() ? 2 : Setup.scaled(4, 1));
          }
        });
  }

  @Test
  void theDirectPathNeedsEveryRanksConsent() {
    assumeFalse(Setup.isNetwork(), "there is no direct path over a network");
    Ranks.run(
        2,
        world -> {
          try (Window.OfInt window = Window.allocateShared(world, RmaElement.INT32, 1)) {
            assertThat(window.toString()).contains("direct");
          }
          System.setProperty("io.mpirma.direct", Boolean.toString(world.rank() == 0));
          try (Window.OfInt window = Window.allocateShared(world, RmaElement.INT32, 1)) {
            assertThat(window.toString()).contains("MPI calls");
          }
        });
  }
}
