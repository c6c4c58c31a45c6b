package io.mpirma.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that runs on every rank of a job, which the {@code mpiexec} on the {@code PATH} starts on
 * this host.
 *
 * {@snippet :
 * @MpiTest(ranks = {1, 4})
 * void ranksAddUp(Communicator world) {
 *   assertEquals(world.size(), world.allReduce(1, Reduction.SUM));
 * }
 * }
 *
 * <p>Each rank runs the test as JUnit would, with its {@code @BeforeEach} and {@code @AfterEach}
 * methods. These and the test may take the world's {@link io.mpirma.Communicator}. A failure on any
 * rank fails the test, and a failed assumption skips it.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(JobSizes.class)
public @interface MpiTest {
  /** {@return the sizes of job to run on, each as a test of its own} */
  int[] ranks() default 2;

  /**
   * {@return the seconds after which the test fails and shows every rank's threads} They start with
   * the test's body.
   */
  int timeoutSeconds() default 60;
}
