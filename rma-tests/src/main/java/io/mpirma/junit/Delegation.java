package io.mpirma.junit;

import io.mpirma.junit.internal.KeptJobs;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** In the JVM that runs the tests, leaves one test and its set-up to the ranks. */
record Delegation(int ranks, Duration timeout) implements InvocationInterceptor {
  @Override
  public void interceptBeforeEachMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context) {
    invocation.skip();
  }

  @Override
  public void interceptAfterEachMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context) {
    invocation.skip();
  }

  @Override
  public void interceptTestTemplateMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context)
      throws Throwable {
    invocation.skip();
    List<String> outputs =
        KeptJobs.run(RankJvm.launch(ranks, context), RankTest.of(context), timeout);
    for (int rank = 0; rank < outputs.size(); rank++) {
      String label = "[rank " + rank + "] ";
      outputs.get(rank).lines().forEach(line -> System.out.println(label + line));
    }
  }
}
