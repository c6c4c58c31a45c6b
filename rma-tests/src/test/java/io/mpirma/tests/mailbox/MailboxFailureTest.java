package io.mpirma.tests.mailbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.RankException;
import io.mpirma.RankFailedException;
import io.mpirma.mailbox.Mailbox;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Threads;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MailboxFailureTest {
  private static final Codec<Integer> INTS = Codec.of(int.class);

  /** The call that runs the handler. */
  enum Call {
    SEND,
    POLL,
    DRAIN;

    void repeat(Mailbox<Integer> mailbox) {
      while (true) {
        switch (this) {
          case SEND -> mailbox.send(0, 0);
          case POLL -> mailbox.poll();
          case DRAIN -> mailbox.drain();
        }
      }
    }
  }

  /** Rank 1's handler will throw. */
  private static Mailbox<Integer> doomed(Communicator comm, RuntimeException cause) {
    Mailbox<Integer> mailbox =
        Mailbox.open(
            comm,
            INTS,
            (_, _, _) -> {
              if (comm.rank() == 1) {
                throw cause;
              }
            });
    mailbox.send(1, 0);
    return mailbox;
  }

  private static void assertBlamesRank1(Throwable thrown) {
    assertThat(thrown)
        .isInstanceOfSatisfying(RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(1));
  }

  @ParameterizedTest
  @EnumSource
  void aHandlersExceptionLeavesByItsCallAndFailsEveryDrain(Call call) {
    Ranks.run(
        3,
        world -> {
          RuntimeException cause = new ArithmeticException();
          try (Mailbox<Integer> mailbox = doomed(world, cause)) {
            if (world.rank() == 1) {
              assertThatThrownBy(() -> call.repeat(mailbox)).isSameAs(cause);
              assertThatIllegalStateException().isThrownBy(mailbox::poll).withCause(cause);
            }
            if (world.rank() != 1 || call != Call.DRAIN) {
              assertBlamesRank1(catchThrowable(mailbox::drain));
            }
            assertThatIllegalStateException().isThrownBy(() -> mailbox.send(0, 0));
          }
          assertThat(world.allReduce(INTS, 1, Integer::sum)).isEqualTo(3);
        });
  }

  @ParameterizedTest
  @EnumSource
  void itFailsThePeersDrainAlsoIfItLeavesTheBlock(Call call) {
    Ranks.run(
        2,
        world -> {
          RuntimeException cause = new ArithmeticException();
          try (Communicator comm = world.duplicate()) {
            Throwable thrown =
                catchThrowable(
                    () -> {
                      try (Mailbox<Integer> mailbox = doomed(comm, cause)) {
                        (world.rank() == 1 ? call : Call.DRAIN).repeat(mailbox);
                      }
                    });
            if (world.rank() == 1) {
              assertThat(thrown).isSameAs(cause);
            } else {
              assertBlamesRank1(thrown);
            }
          }
          world.barrier();
        });
  }

  @Test
  void itFailsThePeersDrainAlsoIfItIsCaughtBeforeTheClose() {
    Ranks.run(
        2,
        world -> {
          RuntimeException cause = new ArithmeticException();
          try (Communicator comm = world.duplicate()) {
            Mailbox<Integer> mailbox = doomed(comm, cause);
            if (world.rank() == 1) {
              assertThatThrownBy(() -> Call.POLL.repeat(mailbox)).isSameAs(cause);
            } else {
              assertBlamesRank1(catchThrowable(mailbox::drain));
            }
            var _ = catchThrowable(mailbox::close);
          }
          world.barrier();
        });
  }

  @Test
  void aCloseHandlesNothingAndCountsWhatIsLeftOnEveryRank() {
    Ranks.run(
        3,
        world -> {
          // Gathered, at its owner, and past the owner's credit.
          for (int count : new int[] {1, 20_000, 400_000}) {
            Mailbox<Integer> mailbox =
                Mailbox.open(
                    world,
                    INTS,
                    (_, _, _) -> {
                      throw new AssertionError("handled");
                    });
            for (int i = 0; world.rank() == 0 && i < count; i++) {
              mailbox.send(1, i);
            }
            world.barrier();
            assertThatIllegalStateException()
                .isThrownBy(mailbox::close)
                .withMessageContainingAll(" " + count + " message", "drain()");
            mailbox.close();
            for (Call call : Call.values()) {
              assertThatIllegalStateException()
                  .isThrownBy(() -> call.repeat(mailbox))
                  .withMessageContaining("closed");
            }
          }
        });
  }

  @Test
  void anotherThreadIsRefused() {
    Ranks.run(
        2,
        world -> {
          try (Mailbox<Integer> mailbox = Mailbox.open(world, INTS, (_, _, _) -> {})) {
            Threads.run(
                1,
                _ -> {
                  for (Call call : Call.values()) {
                    assertThatThrownBy(() -> call.repeat(mailbox))
                        .isInstanceOf(WrongThreadException.class);
                  }
                  assertThatThrownBy(mailbox::close).isInstanceOf(WrongThreadException.class);
                });
            mailbox.drain();
          }
        });
  }

  @Test
  @SuppressWarnings("NullArgumentForNonNullParameter") // That is one of the mistakes.
  void aSendThatThrowsHasSentNothing() {
    Ranks.run(
        2,
        world -> {
          List<List<Integer>> got = new ArrayList<>();
          Codec<Integer> inverses = Codec.ofBytes(it -> new byte[1 / it], it -> it.length);
          try (Mailbox<List<Integer>> mailbox =
              Mailbox.open(world, Codec.listOf(inverses), (_, _, it) -> got.add(it))) {
            int peer = 1 - world.rank();
            mailbox.send(peer, List.of(1));
            assertThatThrownBy(() -> mailbox.send(2, List.of())).isInstanceOf(RankException.class);
            assertThatNullPointerException().isThrownBy(() -> mailbox.send(peer, null));
            assertThatThrownBy(() -> mailbox.send(peer, List.of(1, 0)))
                .isInstanceOf(ArithmeticException.class);
            mailbox.send(peer, Arrays.asList(null, 1));
            mailbox.drain();
          }
          assertThat(got).containsExactly(List.of(1), Arrays.asList(null, 1));
        });
  }

  @Test
  void anOpenThatDiffersIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          boolean odd = world.rank() == 1;
          Codec<?> codec = odd ? Codec.of(float.class) : INTS;
          assertThatIllegalArgumentException()
              .isThrownBy(() -> Mailbox.open(world, codec, (_, _, _) -> {}))
              .withMessageContainingAll("rank 1 asks for a mailbox of Float", "of Integer");
          assertThatIllegalArgumentException()
              .isThrownBy(() -> Mailbox.open(world, INTS, odd ? null : (_, _, _) -> {}))
              .withMessageContaining("null");
          Mailbox.open(world, odd ? Codec.of(Integer.class) : INTS, (_, _, _) -> {}).close();
        });
  }
}
