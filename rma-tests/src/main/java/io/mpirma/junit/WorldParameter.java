package io.mpirma.junit;

import io.mpirma.Communicator;
import org.checkerframework.checker.nullness.qual.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Gives a test the world's communicator. */
record WorldParameter(@Nullable Communicator world) implements ParameterResolver {
  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Communicator.class;
  }

  @Override
  // Outside a rank it is null, which JUnit allows, and the method is never called. The rank closes
  // it.
  @SuppressWarnings({"override.return", "return"})
  public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return world;
  }
}
