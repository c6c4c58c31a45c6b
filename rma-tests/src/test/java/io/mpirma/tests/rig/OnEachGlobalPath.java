package io.mpirma.tests.rig;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A test that takes each {@link Access} that a global structure has in the set-up. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@MethodSource("io.mpirma.tests.rig.Access#ofGlobals")
public @interface OnEachGlobalPath {}
