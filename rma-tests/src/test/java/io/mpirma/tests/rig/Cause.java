package io.mpirma.tests.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;

/** The exception that one rank of a {@link Job} dies of. */
public final class Cause {
  public static final String TEXT = "ArithmeticException: the cause";

  private Cause() {}

  public static void throwOn(int rank, Communicator world) {
    if (world.rank() == rank) {
      throw new ArithmeticException("the cause");
    }
  }

  public static Run.Result assertEndsTheJob(Job job, Job.Program program) {
    Run.Result result = job.within(60).run(program).assertStatus(1);
    assertThat(result.err()).containsOnlyOnce(TEXT);
    return result;
  }
}
