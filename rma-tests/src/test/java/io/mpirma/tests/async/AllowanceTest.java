package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.progress.Allowance;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A sender of 1 MiB messages against a limit of 64, on a clock of the test's own. */
class AllowanceTest {
  private static final long MIB = 1 << 20;
  private static final long MILLI = 1_000_000;

  private final Allowance allowance = new Allowance(64 * MIB);
  private long now = System.nanoTime();
  private final Deque<Long> places = new ArrayDeque<>();

  private void flood(int millis) {
    for (int i = 0; i < millis; i++, now += MILLI) {
      while (allowance.tryHold(MIB, now)) {
        places.add(allowance.place());
      }
    }
  }

  private void takeOldest(int messages) {
    for (int i = 0; i < messages; i++) {
      allowance.release(MIB, places.remove());
    }
  }

  @Test
  void itGrowsSteadilyUpToTheHardLimitAndThenNamesThat() {
    flood(1000);
    assertThat(places.size()).isBetween(64 + 127, 64 + 130);
    assertThat(allowance).hasToString("limit of 64 MiB");
    flood(60_000);
    assertThat(places.size()).isEqualTo(4096);
    assertThat(allowance).hasToString("hard limit of 4 GiB");
  }

  @Test
  void aSlowReceiversPausesDoNotAddUp() {
    for (int i = 0; i < 100; i++) {
      flood(250);
      takeOldest(1);
    }
    assertThat(places.size()).isBetween(64 + 30, 64 + 34);
  }

  /** As a heartbeat does, which is taken after so many of its periods. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void messagesThatPassTheOthersDoNotStopItsGrowth(int late) {
    flood(1);
    Queue<Long> passing = new ArrayDeque<>();
    for (int i = 0; i < 50; i++) {
      flood(200);
      passing.add(allowance.place());
      if (passing.size() > late) {
        allowance.release(0, passing.remove());
      }
    }
    assertThat(places.size()).isGreaterThan(1000);
  }

  @Test
  void whatIsTakenMakesRoomAtOnceAndAReceiverThatCatchesUpRestoresTheLimit() {
    flood(1000);
    takeOldest(2);
    assertThat(allowance.tryHold(MIB, now)).isTrue();
    places.add(allowance.place());
    takeOldest(places.size() - 1);
    now += 60_000 * MILLI;
    flood(1);
    assertThat(places.size()).isBetween(64, 66);
  }
}
