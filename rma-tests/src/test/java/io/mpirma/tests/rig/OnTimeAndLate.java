package io.mpirma.tests.rig;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A test of an outcome, which takes the milliseconds by which a rank is late. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@ValueSource(longs = {0, 2_500})
public @interface OnTimeAndLate {}
