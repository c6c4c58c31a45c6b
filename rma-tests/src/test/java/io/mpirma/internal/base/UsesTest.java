package io.mpirma.internal.base;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class UsesTest {
  @Test
  void theLastUseFreesOnceWhateverComesLater() {
    AtomicInteger freed = new AtomicInteger();
    Uses uses = new Uses(freed::incrementAndGet);
    assertThat(uses.tryBegin()).isTrue();
    assertThat(uses.close()).isFalse();
    assertThat(uses.tryBegin()).isFalse();
    assertThat(freed).hasValue(0);
    uses.end();
    assertThat(freed).hasValue(1);
    assertThat(uses.tryBegin()).isFalse();
    assertThat(uses.close()).isTrue();
    assertThat(freed).hasValue(1);
  }

  @Test
  void itCountsAgainOnceReopened() {
    Uses uses = new Uses();
    assertThat(uses.close()).isTrue();
    uses.reopen();
    assertThat(uses.tryBegin()).isTrue();
    assertThat(uses.close()).isFalse();
  }
}
