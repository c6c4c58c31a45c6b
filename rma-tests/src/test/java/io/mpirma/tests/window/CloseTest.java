package io.mpirma.tests.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Window;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class CloseTest {
  private static List<Runnable> operations(Window.OfLong window, int rank) {
    long[] array = new long[2048];
    return List.of(
        () -> window.put(rank, 0, 1),
        () -> window.get(rank, 0),
        () -> window.fetchAdd(rank, 0, 1),
        () -> window.put(rank, 0, array),
        () -> window.get(rank, 0, MemorySegment.ofArray(array)),
        () -> window.fetchAdd(rank, 0, array, array),
        () -> window.readLocal(0, array),
        () -> window.readLocalVolatile(0, array),
        window::sync);
  }

  @OnEachPath
  void useAfterCloseThrowsAndASecondCloseDoesNothing(Access access) {
    Ranks.run(
        2,
        world -> {
          Window.OfLong window = access.longs(world, 2048);
          window.close();
          if (world.rank() == 0) {
            window.close();
          }
          for (Runnable operation : operations(window, 1)) {
            assertThatIllegalStateException()
                .isThrownBy(operation::run)
                .withMessageContaining("closed window");
          }
          assertThat(window.length()).isEqualTo(2048);
          world.barrier();
        });
  }

  @OnEachPath
  void closeRacesWithPlatformAndVirtualThreads(Access access) {
    Ranks.run(
        2,
        world -> {
          for (int round = 0; round < Setup.scaled(6, 2); round++) {
            Window.OfLong window = access.longs(world, 2048);
            List<Runnable> operations = operations(window, 1 - world.rank());
            int count = 2 * operations.size(); // More threads than a window has slots.
            CountDownLatch running = new CountDownLatch(count);
            Threads threads =
                Threads.start(
                    round % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual(),
                    count,
                    thread -> {
                      running.countDown();
                      repeatUntilClosed(operations.get(thread / 2));
                    });
            running.await();
            window.close();
            threads.join();
          }
        });
  }

  private static void repeatUntilClosed(Runnable operation) {
    assertThatIllegalStateException()
        .isThrownBy(
            () -> {
              for (int i = 0; ; i++) {
                operation.run();
                if (i % 256 == 0) {
                  Thread.sleep(1); // Lets the other virtual threads start.
                }
              }
            })
        .withMessageContaining("closed");
  }

  @OnEachPath
  void aWindowOutlivesItsCommunicator(Access access) {
    Ranks.run(
        2,
        world -> {
          Communicator copy = world.duplicate();
          try (Window.OfLong window = access.longs(copy, 1)) {
            copy.close();
            window.fetchAdd(0, 0, 1);
            world.barrier();
            assertThat(window.get(0, 0)).isEqualTo(2);
            assertThatIllegalStateException().isThrownBy(() -> access.longs(copy, 1));
          }
        });
  }

  @Test
  void mpiCloseAgreesOnAnOrderForWhatThreadsLeftOpen() {
    Ranks.run(
        2,
        _ -> {
          Window<?>[] windows = new Window<?>[6];
          try (Mpi adopted = Mpi.init()) {
            List<Communicator> copies =
                Stream.generate(adopted.world()::duplicate).limit(windows.length).toList();
            Threads.run(windows.length, i -> windows[i] = Access.DEFAULT.longs(copies.get(i), 1));
          }
          assertThat(windows)
              .allSatisfy(window -> assertThatIllegalStateException().isThrownBy(window::sync));
        });
  }

  @OnEachPath
  void anAdoptingMpiClosesItsOpenWindowsAndLeavesMpiRunning(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Window.OfLong others = access.longs(world, 1)) {
            Mpi adopted = Mpi.init();
            Window.OfLong forgotten = access.longs(adopted.world(), 1);
            adopted.close();
            adopted.close();
            assertThatIllegalStateException().isThrownBy(() -> forgotten.get(0, 0));
            assertThatIllegalStateException().isThrownBy(adopted.world()::barrier);
            assertThat(others.get(0, 0)).isZero();
          }
        });
  }
}
