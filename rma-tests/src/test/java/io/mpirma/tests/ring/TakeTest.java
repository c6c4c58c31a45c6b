package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.RmaException;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class TakeTest {
  @OnEachPath
  void takesEveryMessageOfEverySenderAndThenEnds(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(1, 0, 2, 1), new Lane(2, 0, 3, 1)))) {
            for (int i = 1; i <= 50 * world.rank(); i++) {
              ring.send(0, new byte[] {(byte) i});
            }
            int[] last = new int[3];
            for (Optional<Message> next = ring.take(); next.isPresent(); next = ring.take()) {
              assertThat(next.get().data()).containsExactly(++last[next.get().origin()]);
            }
            assertThat(last).isEqualTo(world.rank() == 0 ? new int[] {0, 50, 100} : new int[3]);
          }
        });
  }

  @Test
  void timesOutOrIsInterruptedWithNothingLost() {
    Ranks.run(
        1,
        world -> {
          Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 1, 1)));
          assertThatThrownBy(() -> ring.take(Duration.ofMillis(5)))
              .isInstanceOf(RmaException.class)
              .hasCauseInstanceOf(TimeoutException.class);
          Thread.currentThread().interrupt();
          assertThatThrownBy(ring::take).hasCauseInstanceOf(InterruptedException.class);
          assertThat(Thread.interrupted()).isTrue();
          ring.send(0, new byte[] {4});
          assertThat(ring.take(Duration.ZERO)).contains(new Message(0, 1, new byte[] {4}));
          ring.close();
          assertThatIllegalStateException().isThrownBy(ring::take);
        });
  }

  @Test
  void endsWhenTheSenderLeavesItsRingToTheCloseOfMpi() {
    Ranks.run(
        2,
        _ -> {
          try (Mpi mpi = Mpi.init()) {
            assertThat(Ring.raw(mpi.world(), List.of(new Lane(1, 0, 1, 1))).take()).isEmpty();
          }
        });
  }
}
