package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.mpirma.Communicator;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class CommunicatorTest {
  @Test
  void splitGroupsByColorAndOrdersByKey() {
    Ranks.run(
        4,
        world -> {
          int parity = world.rank() % 2;
          try (Communicator half = world.split(parity, -world.rank())) {
            assertThat(half.allGather(world.rank())).containsExactly(parity + 2, parity);
          }
          assertThat(world.allGather(Long.MIN_VALUE + world.rank())).endsWith(Long.MIN_VALUE + 3);
        });
  }

  @Test
  void aNegativeColorIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world ->
            assertThatIllegalArgumentException()
                .isThrownBy(() -> world.split(-world.rank(), 0))
                .withMessageContaining("rank 1"));
  }

  @Test
  void aHandleWrapsTheSameRanksAndJunkIsRefused() {
    Ranks.run(
        2,
        world -> {
          Communicator copy = world.duplicate();
          try (Communicator wrapped = Communicator.fromHandle(copy.handle())) {
            assertThat(wrapped.allGather(wrapped.rank())).containsExactly(0, 1);
          }
          copy.barrier();
          copy.close();
          assertThatIllegalStateException().isThrownBy(copy::barrier);
          assertThatIllegalStateException().isThrownBy(copy::handle);
          assertThatIllegalArgumentException().isThrownBy(() -> Communicator.fromHandle(0));
          assertThatIllegalArgumentException().isThrownBy(() -> Communicator.fromHandle(1234));
        });
  }

  @Test
  void closingTheWorldHasNoEffectAndAnInterruptIsKept() {
    Ranks.run(
        2,
        world -> {
          world.close();
          Thread.sleep(20L * world.rank());
          Thread.currentThread().interrupt();
          world.barrier();
          assertThat(Thread.interrupted()).isTrue();
        });
  }
}
