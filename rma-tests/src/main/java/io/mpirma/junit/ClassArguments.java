package io.mpirma.junit;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.ReflectionSupport;
import org.junit.platform.engine.UniqueId;

/**
 * The names and arguments of the parameterized classes around a test. A rank's JUnit knows an
 * invocation only by its number, and asks the source again, whose order may differ in that JVM.
 */
record ClassArguments(List<String> invocations) implements BeforeEachCallback, Serializable {
  /** By name, because a user's JUnit may lack them. JUnit 5.14 moved the type. */
  private static final List<String> PARAMETER_INFO =
      List.of(
          "org.junit.jupiter.params.ParameterInfo",
          "org.junit.jupiter.params.support.ParameterInfo");

  /** What {@code Object.toString} and a lambda's class name say of one JVM only. */
  private static final Pattern IDENTITY = Pattern.compile("/0x\\p{XDigit}+|@\\p{XDigit}{5,8}\\b");

  static ClassArguments of(ExtensionContext test) {
    List<String> invocations = new ArrayList<>();
    for (ExtensionContext it = test; it != null; it = it.getParent().orElse(null)) {
      String type = UniqueId.parse(it.getUniqueId()).getLastSegment().getType();
      if (type.equals("class-template-invocation")) {
        // The name keeps its identities: unnamed lambdas differ in nothing else.
        invocations.addFirst(it.getDisplayName() + " " + describe(arguments(it)));
      }
    }
    return new ClassArguments(invocations);
  }

  /** On a rank, fails the test before it runs with other arguments than these. */
  @Override
  public void beforeEach(ExtensionContext context) {
    List<String> own = of(context).invocations();
    if (!own.equals(invocations)) {
      throw new ExtensionConfigurationException(
          ("the class is reported as %s, but this rank has %s. Its source must give every JVM the"
                  + " same arguments in the same order: use a List, not a Set or Map, and Named.of"
                  + " for an argument whose toString() differs between JVMs")
              .formatted(String.join(" > ", invocations), String.join(" > ", own)));
    }
  }

  @SuppressWarnings(
      "nullness") // A static method takes no receiver, and getArguments gives no null.
  private static @Nullable Object arguments(ExtensionContext invocation) {
    Optional<Class<?>> type =
        PARAMETER_INFO.stream()
            .<Class<?>>flatMap(name -> ReflectionSupport.tryToLoadClass(name).toOptional().stream())
            .findFirst();
    if (type.isEmpty()) {
      return List.of();
    }
    try {
      Object info = type.get().getMethod("get", ExtensionContext.class).invoke(null, invocation);
      if (info == null) {
        return List.of(); // A class template of another kind.
      }
      Method getArguments = type.get().getMethod("getArguments");
      return getArguments.getReturnType().getMethod("toList").invoke(getArguments.invoke(info));
    } catch (ReflectiveOperationException e) {
      throw new ExtensionConfigurationException("cannot read the arguments of the class", e);
    }
  }

  /** With the elements of arrays, and those of sets and maps in an order that every JVM has. */
  private static String describe(@Nullable Object value) {
    if (value instanceof Map<?, ?> map) {
      return describe(map.entrySet());
    } else if (value instanceof Map.Entry<?, ?> entry) {
      return describe(entry.getKey()) + "=" + describe(entry.getValue());
    } else if (value instanceof Collection<?> elements) {
      Stream<String> texts = elements.stream().map(ClassArguments::describe);
      return (value instanceof Set ? texts.sorted() : texts).toList().toString();
    } else if (value != null && value.getClass().isArray()) {
      return IntStream.range(0, Array.getLength(value))
          .mapToObj(i -> describe(Array.get(value, i)))
          .toList()
          .toString();
    }
    return IDENTITY.matcher(String.valueOf(value)).replaceAll("");
  }
}
