package io.mpirma.tests.rig;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A test that takes each {@link Access} that the set-up has. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@MethodSource("io.mpirma.tests.rig.Access#available")
public @interface OnEachPath {}
