package io.mpirma.tests.collective;

import static io.mpirma.Reduction.SUM;
import static io.mpirma.RmaElement.INT64;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Data of many blocks, in every kind of memory. */
class LongDataTest {
  private static final int LENGTH = 1_000_003;

  private static MemorySegment ramp(MemorySegment values, long first, long step) {
    for (int i = 0; i < values.byteSize() / Long.BYTES; i++) {
      values.setAtIndex(JAVA_LONG, i, first + i * step);
    }
    return values;
  }

  private static void assertRamp(MemorySegment values, long first, long step) {
    assertThat(
            values.mismatch(
                ramp(Arena.ofAuto().allocate(values.byteSize(), Long.BYTES), first, step)))
        .as("the first wrong byte")
        .isNegative();
  }

  /** Among three ranks, each kind of memory meets both others. */
  @Test
  void ranksMixArraysAndSegmentsOfAnyArena() {
    Ranks.run(
        3,
        world ->
            Links.onEach(
                world,
                comm -> {
                  int me = comm.rank();
                  long[] array = new long[LENGTH];
                  try (Arena confined = Arena.ofConfined()) {
                    Arena arena = me == 1 ? confined : Arena.ofAuto();
                    MemorySegment values =
                        me == 0 ? MemorySegment.ofArray(array) : arena.allocate(JAVA_LONG, LENGTH);
                    ramp(values, me, me + 1);
                    if (me == 0) {
                      comm.allReduce(INT64, array, SUM);
                    } else {
                      comm.allReduce(INT64, values, SUM);
                    }
                    assertRamp(values, 3, 6);
                    for (int root = 0; root < 3; root++) {
                      comm.broadcast(INT64, root, ramp(values, me, 1));
                      assertRamp(values, root, 1);
                    }

                    int each = LENGTH / 3;
                    int[] counts = {each, each, each};
                    MemorySegment in = arena.allocate(JAVA_LONG, LENGTH);
                    assertThat(comm.allToAll(INT64, ramp(values, me, 3).asReadOnly(), counts, in))
                        .isEqualTo(counts);
                    for (int from = 0; from < 3; from++) {
                      assertRamp(in.asSlice(8L * each * from, 8L * each), from + 3L * each * me, 3);
                    }
                    assertRamp(in.asSlice(8L * each * 3), 0, 0);
                  }
                }));
  }

  /** The blocks are longer where no rank copies, and must be short again in the next call. */
  @Test
  void callsThatAreInPlaceOnEveryRankMixWithOthers() {
    Ranks.run(
        2,
        world ->
            Links.onEach(
                world,
                comm -> {
                  int me = comm.rank();
                  int each = LENGTH / 2;
                  MemorySegment values = Arena.ofAuto().allocate(JAVA_LONG, LENGTH);
                  MemorySegment in = Arena.ofAuto().allocate(JAVA_LONG, LENGTH);
                  comm.broadcast(INT64, 1, ramp(values, me, 1));
                  comm.allReduce(INT64, values, SUM);
                  comm.allToAll(INT64, values, new int[] {each, each}, in);
                  assertRamp(in.asSlice(8L * each * (1 - me), 8L * each), 2 + 2L * each * me, 2);
                  assertRamp(
                      MemorySegment.ofArray(
                          comm.allGather(INT64, values.toArray(JAVA_LONG)).get(1 - me)),
                      2,
                      2);
                }));
  }

  /** It is copied, so its peer must choose short blocks too. */
  @Test
  void aMappedFileMeetsMemoryThatIsUsedInPlace() {
    Ranks.run(
        2,
        world -> {
          Path path = Files.createTempFile("long-data", null);
          try (FileChannel file =
              FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemorySegment values =
                world.rank() == 0
                    ? file.map(FileChannel.MapMode.READ_WRITE, 0, 8L * LENGTH, Arena.ofAuto())
                    : Arena.ofAuto().allocate(JAVA_LONG, LENGTH);
            Links.onEach(
                world,
                comm -> {
                  for (int root = 0; root < 2; root++) {
                    comm.broadcast(INT64, root, ramp(values, comm.rank(), 1));
                    assertRamp(values, root, 1);
                  }
                });
          } finally {
            Files.delete(path);
          }
        });
  }

  @Test
  void oneRankThatRefusesSharedMemoryDecidesForBothEnds() {
    Ranks.run(
        2,
        world -> {
          (world.rank() == 0 ? Access.CALLS : Access.DEFAULT).select();
          try (Communicator comm = world.duplicate()) {
            MemorySegment values = ramp(Arena.ofAuto().allocate(JAVA_LONG, 50_000), comm.rank(), 1);
            comm.allReduce(INT64, values, SUM);
            assertRamp(values, 1, 2);
          }
        });
  }

  @Test
  void anAllToAllRefusesWrongSegmentsOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          MemorySegment out = ramp(Arena.ofAuto().allocate(JAVA_LONG, 3), 1, 1);
          MemorySegment in = Arena.ofAuto().allocate(JAVA_LONG, 2);
          new TreeMap<>(
                  Map.of(
                      "buffers that overlap",
                      out.asSlice(8),
                      "a read-only segment",
                      in.asReadOnly(),
                      "room for 1",
                      in.asSlice(8)))
              .forEach(
                  (cause, wrong) ->
                      assertThatIllegalArgumentException()
                          .isThrownBy(
                              () ->
                                  world.allToAll(
                                      INT64, out, new int[] {1, 1}, world.rank() == 1 ? wrong : in))
                          .withMessageContaining("rank 1 passed " + cause));
          assertRamp(out, 1, 1);
          assertRamp(in, 0, 0);
        });
  }

  /**
   * The root's arena is closed after its checks, so its peer is left with blocks that never come.
   */
  @Test
  @SuppressWarnings("MustBeClosedChecker") // The arena is closed under the collective.
  @Tag(Setup.LONG)
  void aBroadcastThatEndsHalfWayThrowsAndLeavesMpiUsable() {
    Job.of(2)
        .run(
            () -> {
              System.setProperty("io.mpirma.direct", "false");
              try (Mpi mpi = Mpi.init()) {
                Communicator world = mpi.world();
                try (Communicator side = world.duplicate()) {
                  if (world.rank() == 0) {
                    Arena arena = Arena.ofShared();
                    MemorySegment values = arena.allocate(JAVA_LONG, LENGTH);
                    FutureTask<?> call =
                        new FutureTask<>(() -> side.broadcast(INT64, 0, values), "");
                    Thread thread = Thread.ofPlatform().start(call);
                    Waiter.awaitLocally(
                        () ->
                            Stream.of(thread.getStackTrace())
                                .anyMatch(it -> it.getClassName().equals(Waiter.class.getName())));
                    arena.close();
                    world.barrier();
                    assertThatThrownBy(call::get).hasCauseInstanceOf(IllegalStateException.class);
                  } else {
                    world.barrier();
                    System.setProperty("io.mpirma.closeTimeout", "0.3");
                    assertThatThrownBy(
                            () ->
                                side.broadcast(
                                    INT64, 0, Arena.ofAuto().allocate(JAVA_LONG, LENGTH)))
                        .hasMessageContaining("gives up");
                    System.clearProperty("io.mpirma.closeTimeout");
                  }
                }
                System.err.println("the ranks are " + world.allReduce(1, SUM));
              }
            })
        .assertFailure("the ranks are 2");
  }

  /** Rank 1 finds the first frame of a peer that has given up, and awaits blocks from it. */
  @Test
  @Tag(Setup.LONG)
  void anEngineClosesAfterAnAllReduceThatEndedHalfWay() {
    Job.of(2)
        .run(
            () -> {
              System.setProperty("io.mpirma.direct", "false");
              try (Mpi mpi = Mpi.init()) {
                Communicator world = mpi.world();
                MemorySegment values = Arena.ofAuto().allocate(JAVA_LONG, LENGTH);
                try (ProgressEngine engine = ProgressEngine.start(world)) {
                  engine.allReduce(INT64, values, SUM).join();
                  for (int turn = 0; turn < 2; turn++) {
                    if (world.rank() == turn) {
                      System.setProperty("io.mpirma.closeTimeout", "0.3");
                      assertThatThrownBy(() -> engine.allReduce(INT64, values, SUM).join())
                          .hasMessageContaining("gives up");
                      System.clearProperty("io.mpirma.closeTimeout");
                    }
                    world.barrier();
                  }
                }
                System.err.println("the ranks are " + world.allReduce(1, SUM));
              }
            })
        .assertFailure("the ranks are 2");
  }
}
