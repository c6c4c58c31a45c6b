package io.mpirma.internal.progress;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A frame with its local variables, which is the only place where an exception is while a {@code
 * finally} block runs. No public API shows them, so this reads them through the JDK's own {@code
 * LiveStackFrame}, reached by way of the module {@code jdk.unsupported}.
 *
 * @param frame the frame
 * @param locals its variables, by slot
 */
record LiveFrame(StackWalker.StackFrame frame, List<@Nullable Object> locals) {
  /** Innermost first, with those of reflection. Empty on a JDK that does not allow it. */
  static List<LiveFrame> ofThisThread() {
    try {
      Class<?> live = Class.forName("java.lang.LiveStackFrame");
      Lookup lookup = lookupIn(live);
      MethodHandle locals = lookup.findVirtual(live, "getLocals", methodType(Object[].class));
      MethodHandle walkers =
          lookup.findStatic(live, "getStackWalker", methodType(StackWalker.class, Set.class));
      Set<StackWalker.Option> options =
          Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE, StackWalker.Option.SHOW_REFLECT_FRAMES);
      StackWalker walker = (StackWalker) walkers.invoke(options);
      List<LiveFrame> stack = new ArrayList<>();
      for (StackWalker.StackFrame frame : walker.walk(Stream::toList)) {
        @Nullable Object[] values = (@Nullable Object[]) locals.invoke(frame);
        stack.add(new LiveFrame(frame, values == null ? List.of() : Arrays.asList(values)));
      }
      return stack;
    } catch (Throwable _) {
      return List.of(); // The exception that is under way matters more than this one.
    }
  }

  @SuppressWarnings("nullness") // The method is static, and neither call returns null.
  private static Lookup lookupIn(Class<?> type) throws ReflectiveOperationException {
    // By name, since javac has a warning for this class that cannot be suppressed.
    Class<?> factory = Class.forName("sun.reflect.ReflectionFactory");
    Constructor<?> constructor =
        (Constructor<?>)
            factory
                .getMethod("newConstructorForSerialization", Class.class, Constructor.class)
                .invoke(
                    factory.getMethod("getReflectionFactory").invoke(null),
                    Lookup.class,
                    Lookup.class.getDeclaredConstructor(Class.class));
    return (Lookup) constructor.newInstance(type);
  }

  @Nullable Object local(int slot) {
    return slot >= 0 && slot < locals.size() ? locals.get(slot) : null;
  }
}
