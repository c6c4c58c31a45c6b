package io.mpirma.junit;

import java.lang.reflect.Method;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/**
 * On a rank, reports a failure before the clean-up, whose closes may wait for peers that never
 * come.
 */
record EarlyReport(Consumer<Throwable> failing)
    implements InvocationInterceptor, AfterEachCallback {
  @Override
  public void interceptAfterEachMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context)
      throws Throwable {
    afterEach(context);
    invocation.proceed();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    context.getExecutionException().ifPresent(failing);
  }
}
