package io.mpirma.tests.records;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.mailbox.Mailbox;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The limits that take gigabytes to reach. */
@Tag(Setup.EXHAUSTIVE)
class GigabyteTest {
  private static final int MIB = 1 << 20;

  private static void run(Ranks.Body body) {
    Job.of(2)
        .withHugePages()
        .option("-Xmx5g")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Communicator world = mpi.world();
                body.run(world);
                assertThat(world.allReduce(Codec.of(int.class), 1, Integer::sum)).isEqualTo(2);
              }
            })
        .assertSuccess();
  }

  @Test
  void aShuffleMayExceed2GiB() {
    run(
        world -> {
          List<byte[]> own = Collections.nCopies(world.rank() == 0 ? 2_100 : 0, new byte[MIB]);
          own.forEach(item -> item[MIB - 1] = 7);
          assertThat(world.shuffle(Codec.of(byte[].class), own, _ -> 1))
              .hasSize(world.rank() * 2_100)
              .allMatch(item -> item.length == MIB && item[MIB - 1] == 7);
        });
  }

  @Test
  void aValueOf2GiBIsRefusedOnEveryRank() {
    run(
        world -> {
          Codec<long[]> codec = Codec.of(long[].class);
          long[] own = new long[world.rank() << 28];
          for (Runnable call :
              List.<Runnable>of(
                  () -> world.broadcast(codec, 1, own),
                  () -> world.gather(codec, 0, own),
                  () -> world.allGather(codec, own),
                  () -> world.scatter(codec, 1, List.of(own, own)),
                  () -> world.allReduce(codec, own, (a, _) -> a),
                  () -> world.shuffle(codec, List.of(own), _ -> 0))) {
            assertThatIllegalArgumentException()
                .isThrownBy(call::run)
                .withMessageContainingAll("failed on rank 1", "limit of 2 GiB");
          }
        });
  }

  @Test
  void handlersMaySend4GiBThatNoOwnerHasTaken() {
    run(
        world -> {
          int[] sent = {0};
          try (Mailbox<byte[]> mailbox =
              Mailbox.open(
                  world,
                  Codec.of(byte[].class),
                  (out, _, message) -> {
                    for (; sent[0] < 200_000; sent[0]++) {
                      out.send(0, message);
                    }
                  })) {
            if (world.rank() == 1) {
              mailbox.send(0, new byte[32 << 10]);
              assertThatThrownBy(mailbox::drain).isInstanceOf(RankFailedException.class);
            } else {
              assertThatThrownBy(mailbox::drain)
                  .isInstanceOf(IllegalStateException.class)
                  .hasMessageContaining("limit of 4 GiB");
              assertThat(sent[0]).isBetween(130_000, 131_100);
            }
          }
        });
  }
}
