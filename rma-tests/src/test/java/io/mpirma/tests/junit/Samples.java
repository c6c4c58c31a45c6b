package io.mpirma.tests.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.junit.MpiTest;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A user's tests, many of which fail. Only {@link MpiTestTest} runs them. */
class Samples {
  private static String shared = "unset";

  @TempDir Path folder;
  private String own = "unset";
  private Window.OfLong open;

  @BeforeAll
  static void setShared() {
    shared = "set";
  }

  @BeforeEach
  void setOwn(Communicator world) {
    own = "rank " + world.rank();
  }

  @AfterEach
  void saySo() {
    System.out.println("after " + own + " in process " + ProcessHandle.current().pid());
    if (open != null) {
      open.close();
    }
  }

  @MpiTest(ranks = {1, 3})
  void passes(Communicator world) {
    assertThat(world.allReduce(1, Reduction.SUM)).isEqualTo(world.size());
    assertThat(shared + ", " + own).isEqualTo("set, rank " + world.rank());
    assertThat(folder).isEmptyDirectory();
  }

  @Nested
  class Inner {
    @MpiTest
    void passes(Communicator world) {
      assertThat(own).isEqualTo("rank " + world.rank());
    }
  }

  @MpiTest
  void isClean(Communicator world) {
    assertThat(System.getProperty("left")).isNull();
    assertThat(Thread.getAllStackTraces().keySet())
        .extracting(Thread::getName)
        .doesNotContain("left");
    world.barrier();
  }

  @MpiTest
  void failsOnRankOne(Communicator world) {
    System.out.println("about to compare on " + own);
    try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1)) {
      assertEquals(world.rank(), window.get(0, 0));
      world.barrier();
    }
  }

  @MpiTest
  void throwsWhatCannotBeSerialized() {
    throw new IllegalStateException("outer", new Unserializable(folder));
  }

  @SuppressWarnings("serial") // That is its point.
  private static final class Unserializable extends RuntimeException {
    private final Path path;

    Unserializable(Path path) {
      this.path = path;
    }

    @Override
    public String getMessage() {
      return "inner " + path;
    }
  }

  @MpiTest
  void skipsOnRankOne(Communicator world) {
    try (Communicator copy = world.duplicate()) {
      assumeTrue(world.rank() == 0, "only on rank 0");
      copy.barrier();
    }
  }

  @MpiTest(timeoutSeconds = 3)
  void hangs(Communicator world) throws InterruptedException {
    System.out.println("hanging");
    if (world.rank() == 1) {
      Thread.sleep(Duration.ofHours(1));
    }
    world.barrier();
  }

  @MpiTest
  void failsBeforeACleanUpThatWaits(Communicator world) {
    open = Window.allocate(world, RmaElement.INT64, 1);
    assertEquals(0, world.rank());
    while (open.fetchAdd(0, 0, 0) == 0) {
      LockSupport.parkNanos(1_000_000);
    }
  }

  @MpiTest
  void skipsOnOneRankAndFailsLateOnTheOther(Communicator world) throws InterruptedException {
    assumeTrue(world.rank() == 0);
    Thread.sleep(2_500);
    throw new IllegalStateException("late");
  }

  @MpiTest
  void skipsUnderAWaitingSender(Communicator world) {
    try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 1, 1)))) {
      assumeTrue(world.rank() == 0, "only on rank 0");
      ring.send(1, new byte[1]);
      ring.send(1, new byte[1]);
    }
  }

  @MpiTest
  void exits(Communicator world) {
    if (world.rank() == 1) {
      Runtime.getRuntime().halt(3);
    }
    world.barrier();
  }

  @MpiTest
  void leavesAWindow(Communicator world) {
    assertThat(Window.allocate(world, RmaElement.INT64, 1).length(0)).isOne();
  }

  @MpiTest
  void breaksTheWorld(Communicator world) {
    assertThatThrownBy(world.rank() == 0 ? world::barrier : () -> world.allGather(1))
        .isInstanceOf(CollectiveMismatchException.class);
  }

  @MpiTest
  void leavesAThread() {
    Thread.ofPlatform().name("left").start(() -> LockSupport.parkNanos(Long.MAX_VALUE));
  }

  @MpiTest
  void leavesAProperty() {
    System.setProperty("left", "behind");
    System.out.close();
  }

  @MpiTest(ranks = 0)
  void hasNoRanks() {}

  @MpiTest
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void isParameterized(int number, Communicator world) {
    assertThat(number).isLessThan(world.size());
  }

  @Nested
  class SlowSetUp {
    @BeforeEach
    void takeLong() throws InterruptedException {
      Thread.sleep(1_500);
    }

    @MpiTest(timeoutSeconds = 1)
    void passes(Communicator world) {
      assertThat(own).isEqualTo("rank " + world.rank());
    }
  }
}
