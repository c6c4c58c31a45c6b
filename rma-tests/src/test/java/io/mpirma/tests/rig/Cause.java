package io.mpirma.tests.rig;

import static org.assertj.core.api.Assertions.assertThat;

/** The exception that one rank of a {@link Job} dies of. */
public final class Cause {
  public static final String TEXT = "ArithmeticException: the cause";

  private Cause() {}

  /** Also prints when the rank threw, by the clock that all hosts here share. */
  public static RuntimeException now() {
    System.out.println("threw at " + System.currentTimeMillis());
    return new ArithmeticException("the cause");
  }

  public static void assertEndsTheJob(Job job, Job.Program program) {
    Run.Result result = job.within(30).run(program);
    long threw = Long.parseLong(result.out().replaceFirst("(?s).*threw at (\\d+).*", "$1"));
    result.assertFailure(TEXT);
    // Before the first warning, and so through no timeout.
    assertThat(System.currentTimeMillis() - threw).isLessThan(10_000);
  }
}
