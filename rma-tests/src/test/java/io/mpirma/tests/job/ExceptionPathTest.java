package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.progress.Unwinding;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** What a thread can tell of the exception that is passing through it. */
class ExceptionPathTest {
  private final RuntimeException cause = new ArithmeticException("the cause");
  private final List<Unwinding> seen = new ArrayList<>();
  private final List<Throwable> deaths = new ArrayList<>();

  private void fail() {
    throw cause;
  }

  private void look() {
    Unwinding.current().ifPresent(seen::add);
  }

  private void failAndLook() {
    try {
      fail();
    } finally {
      look();
    }
  }

  /** Runs it on a thread of its own, and returns what the one look found. */
  private Unwinding lookIn(Runnable program) throws InterruptedException {
    seen.clear();
    deaths.clear();
    Thread.ofPlatform().uncaughtExceptionHandler((_, e) -> deaths.add(e)).start(program).join();
    assertThat(seen).extracting(Unwinding::exception).containsExactly(cause);
    return seen.getFirst();
  }

  private void assertForetellsDeath(Runnable program) throws InterruptedException {
    assertThat(lookIn(program).uncaught()).isTrue();
    assertThat(deaths).hasSize(1);
  }

  private void assertAllowsSurvival(Runnable program) throws InterruptedException {
    assertThat(lookIn(program).uncaught()).isFalse();
    assertThat(deaths).isEmpty();
  }

  @Test
  void onlyTheExceptionalPathOfAStatementCountsAsUnwinding() {
    List<Boolean> answers = new ArrayList<>();
    Runnable ask = () -> answers.add(Unwinding.isUnderWay());
    for (String number : List.of("1", "one")) {
      try {
        try {
          Integer.parseInt(number);
        } finally {
          ask.run();
        }
      } catch (NumberFormatException _) {
        ask.run();
      }
    }
    assertThat(answers).containsExactly(false, true, false);
  }

  @Test
  void aDeepStackIsFollowedToItsEnd() throws InterruptedException {
    assertForetellsDeath(() -> descend(2_000));
    assertAllowsSurvival(new FutureTask<>(() -> descend(2_000), 0));
  }

  private void descend(int levels) {
    if (levels == 0) {
      failAndLook();
    } else {
      descend(levels - 1);
    }
  }

  @Test
  void aHandlerWithinTheFinallyBlockDoesNotConfuseIt() throws InterruptedException {
    assertForetellsDeath(
        () -> {
          try {
            fail();
          } finally {
            try {
              Integer.parseInt("one");
            } catch (NumberFormatException e) {
              assertThat(e).isNotSameAs(cause);
            }
            look();
          }
        });
  }

  @Test
  void handlersThatRethrowOrWrapItDoNotSaveTheThread() throws InterruptedException {
    assertForetellsDeath(this::failAndLook);
    assertForetellsDeath(
        () -> {
          try {
            failAndLook();
          } catch (ArithmeticException e) {
            throw new IllegalStateException(e);
          }
        });
  }

  // In these three, the handler is never run.

  @Test
  void aHandlerThatExitsWithAFailureDoesNotSaveIt() throws InterruptedException {
    assertForetellsDeath(
        () -> {
          try {
            failAndLook();
          } catch (IllegalStateException _) {
            System.exit(2);
          }
        });
  }

  @Test
  void aHandlerThatExitsWithSuccessMaySaveTheJob() throws InterruptedException {
    Runnable program =
        () -> {
          try {
            failAndLook();
          } catch (IllegalStateException e) {
            System.exit(0);
            throw e;
          }
        };
    assertThat(lookIn(program).uncaught()).isFalse();
  }

  @Test
  void aHandlerThatLoopsMaySaveIt() throws InterruptedException {
    Runnable program =
        () -> {
          try {
            failAndLook();
          } catch (IllegalStateException _) {
            while (true) {
              look();
            }
          }
        };
    assertThat(lookIn(program).uncaught()).isFalse();
  }

  @Test
  void anyHandlerThatGoesOnMaySaveIt() throws InterruptedException {
    assertAllowsSurvival(new FutureTask<>(this::failAndLook, 0));
    assertAllowsSurvival(
        () -> {
          try {
            failAndLook();
          } catch (RuntimeException e) {
            if (!e.equals(cause)) {
              throw e;
            }
          }
        });
    assertAllowsSurvival(
        () -> {
          try {
            ExceptionPathTest.class.getDeclaredMethod("failAndLook").invoke(this);
          } catch (InvocationTargetException e) {
            assertThat(e).hasCause(cause);
          } catch (ReflectiveOperationException e) {
            throw new LinkageError("failAndLook", e);
          }
        });
  }

  /** As where the ranks agree in a finally block that one has failed, and all try again. */
  @Test
  void aHandlerOfAnotherTypeMaySaveItIfTheProgramsOwnCodeRunsFirst() throws InterruptedException {
    assertAllowsSurvival(
        () -> {
          try {
            try {
              fail();
            } finally {
              look();
              Integer.parseInt("one");
            }
          } catch (NumberFormatException e) {
            assertThat(e).isNotSameAs(cause);
          }
        });
  }

  @Test
  void itIsFoundInCompiledCodeToo() throws InterruptedException {
    assertForetellsDeath(
        () -> {
          for (int i = 200_000; i > 0; i--) {
            try {
              failAndLookIf(false);
            } catch (ArithmeticException e) {
              assertThat(e).isSameAs(cause);
            }
          }
          failAndLookIf(true);
        });
  }

  private void failAndLookIf(boolean wanted) {
    try {
      fail();
    } finally {
      lookIf(wanted);
    }
  }

  private void lookIf(boolean wanted) {
    if (wanted) {
      look();
    }
  }
}
