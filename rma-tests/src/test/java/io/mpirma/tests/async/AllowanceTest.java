package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.progress.Allowance;
import org.junit.jupiter.api.Test;

/** A sender of 1 MiB messages against a limit of 64, on a clock of the test's own. */
class AllowanceTest {
  private static final long MIB = 1 << 20;
  private static final long MILLI = 1_000_000;

  private final Allowance allowance = new Allowance(64 * MIB);
  private long now = System.nanoTime();
  private int held;

  private void flood(int millis) {
    for (int i = 0; i < millis; i++, now += MILLI) {
      while (allowance.tryHold(MIB, now)) {
        held++;
      }
    }
  }

  private void take(int messages, int waitedMillis) {
    allowance.release(messages * MIB, waitedMillis * MILLI);
    held -= messages;
  }

  @Test
  void itGrowsSteadilyUpToTheHardLimitAndThenNamesThat() {
    flood(1000);
    assertThat(held).isBetween(64 + 127, 64 + 130);
    assertThat(allowance).hasToString("limit of 64 MiB");
    flood(60_000);
    assertThat(held).isEqualTo(4096);
    assertThat(allowance).hasToString("hard limit of 4 GiB");
  }

  @Test
  void aSlowReceiversPausesDoNotAddUp() {
    for (int i = 0; i < 100; i++) {
      flood(250);
      take(1, 250);
    }
    assertThat(held).isBetween(64 + 30, 64 + 34);
  }

  @Test
  void messagesThatPassTheOthersDoNotStopItsGrowth() {
    for (int i = 0; i < 100; i++) {
      flood(10);
      take(1, 1);
    }
    assertThat(held).isGreaterThan(64 + 120);
  }

  @Test
  void whatIsTakenMakesRoomAtOnceAndAReceiverThatCatchesUpRestoresTheLimit() {
    flood(1000);
    take(2, 1000);
    assertThat(allowance.tryHold(MIB, now)).isTrue();
    held++;
    take(held - 1, 1000);
    now += 60_000 * MILLI;
    flood(1);
    assertThat(held).isBetween(64, 66);
  }
}
