package io.mpirma.internal.codec;

import io.mpirma.internal.base.Invariant;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Walks a type once, by reflection, and makes its {@link Format}. */
public final class FormatBuilder {
  /** A generic record can wrap its argument anew at every level. */
  private static final int LARGEST_TYPE = 100;

  /** A class with its type arguments; or an array's class with its element. */
  private record Resolved(Class<?> raw, List<Resolved> arguments) {
    int size() {
      return 1 + arguments.stream().mapToInt(Resolved::size).sum();
    }
  }

  private final MethodHandles.Lookup lookup;
  private final Map<Resolved, Encoding> known = new HashMap<>();
  private final StringBuilder description = new StringBuilder();
  private final List<String> path = new ArrayList<>();

  private FormatBuilder(MethodHandles.Lookup lookup) {
    this.lookup = lookup;
  }

  public static Format build(Class<?> type, MethodHandles.Lookup lookup) {
    FormatBuilder builder = new FormatBuilder(lookup);
    String name = MethodType.methodType(type).wrap().returnType().getSimpleName();
    builder.path.add(name);
    try {
      Encoding encoding = builder.encodingOf(builder.resolve(type, Map.of()));
      return Format.of(encoding, name, builder.description.toString());
    } catch (ReflectiveOperationException e) {
      throw builder.refusal(
          "is in a module that does not open it; call Codec.of(type, MethodHandles.lookup()) there",
          e);
    }
  }

  private IllegalArgumentException refusal(String why, @Nullable Throwable cause) {
    String shown = String.join("", path.subList(0, Math.min(path.size(), 20)));
    return new IllegalArgumentException("no codec: " + shown + " " + why, cause);
  }

  private Resolved resolve(Type type, Map<Type, Resolved> bound) {
    return switch (type) {
      case Class<?> array when array.isArray() ->
          new Resolved(array, List.of(resolve(Invariant.present(array.componentType()), bound)));
      case Class<?> plain when plain.getTypeParameters().length == 0 ->
          new Resolved(plain, List.of());
      case ParameterizedType generic ->
          new Resolved(
              (Class<?>) generic.getRawType(),
              Stream.of(generic.getActualTypeArguments()).map(it -> resolve(it, bound)).toList());
      case GenericArrayType array -> {
        Resolved element = resolve(array.getGenericComponentType(), bound);
        yield new Resolved(element.raw().arrayType(), List.of(element));
      }
      case WildcardType wildcard -> resolve(wildcard.getUpperBounds()[0], bound);
      case TypeVariable<?> variable when bound.containsKey(variable) ->
          Invariant.present(bound.get(variable));
      default ->
          throw refusal(
              "has the type %s, whose contents are unknown; name them in a record's component, or use listOf or mapOf"
                  .formatted(type.getTypeName()),
              null);
    };
  }

  private Encoding at(String step, Resolved type) throws ReflectiveOperationException {
    path.add(step);
    Encoding encoding = encodingOf(type);
    path.removeLast();
    return encoding;
  }

  private Encoding encodingOf(Resolved type) throws ReflectiveOperationException {
    Class<?> raw = type.raw();
    Class<?> primitive = MethodType.methodType(raw).unwrap().returnType();
    description.append(primitive.getName()).append(' ');
    List<Resolved> of = type.arguments();
    Encoding seen = known.get(type);
    if (seen != null) {
      of.forEach(argument -> description.append(argument).append(' '));
      return seen;
    } else if (type.size() > LARGEST_TYPE) {
      throw refusal("goes on for ever", null);
    } else if (primitive.isPrimitive() && primitive != void.class) {
      return new HandleEncoding().box(HandleEncoding.Part.ofPrimitive(primitive));
    } else if (raw == String.class) {
      return Encodings.STRING;
    } else if (raw.isEnum()) {
      Object[] constants = Invariant.present(raw.getEnumConstants());
      Stream.of(constants).forEach(it -> description.append(((Enum<?>) it).name()).append(' '));
      return Encodings.constants(constants);
    } else if (raw.isArray() && of.getFirst().raw().isPrimitive()) {
      return Encodings.primitives(of.getFirst().raw());
    } else if (raw.isArray()) {
      return Encodings.array(of.getFirst().raw(), at("[]", of.getFirst()));
    } else if (raw == List.class) {
      return Encodings.list(at("[]", of.getFirst()));
    } else if (raw == Set.class) {
      return Encodings.collection(at("[]", of.getFirst()), LinkedHashSet::new);
    } else if (raw == Map.class) {
      return Encodings.map(at("[key]", of.getFirst()), at("[value]", of.getLast()));
    } else if (raw == Optional.class) {
      return Encodings.optional(at("", of.getFirst()));
    } else if (raw.isRecord()) {
      return record(type);
    } else if (raw.isInterface() && raw.isSealed()) {
      return sealed(type);
    }
    throw refusal(
        "is a %s; use a primitive, String, enum, array, record, sealed interface, List, Set, Map or Optional, or Codec.ofBytes"
            .formatted(raw.getTypeName()),
        null);
  }

  private Encoding record(Resolved type) throws ReflectiveOperationException {
    HandleEncoding encoding = new HandleEncoding();
    known.put(type, encoding);
    Class<?> raw = type.raw();
    Map<Type, Resolved> bound = bind(raw.getTypeParameters(), type);
    RecordComponent[] components = Invariant.present(raw.getRecordComponents());
    List<MethodHandle> accessors = new ArrayList<>();
    List<HandleEncoding.Part> parts = new ArrayList<>();
    Constructor<?> canonical =
        raw.getDeclaredConstructor(
            Stream.of(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
    MethodHandles.Lookup access =
        canonical.trySetAccessible() ? lookup : MethodHandles.privateLookupIn(raw, lookup);
    for (RecordComponent component : components) {
      path.add("." + component.getName());
      description.append(component.getName()).append(':').append(component.getType().getName());
      Method accessor = component.getAccessor();
      var _ = accessor.trySetAccessible();
      accessors.add(access.unreflect(accessor));
      parts.add(
          component.getType().isPrimitive()
              ? HandleEncoding.Part.ofPrimitive(component.getType())
              : HandleEncoding.Part.of(encodingOf(resolve(component.getGenericType(), bound))));
      path.removeLast();
    }
    description.append(';');
    encoding.record(access.unreflectConstructor(canonical).asFixedArity(), accessors, parts);
    return encoding;
  }

  private Encoding sealed(Resolved type) throws ReflectiveOperationException {
    Class<?>[] permitted = Invariant.present(type.raw().getPermittedSubclasses());
    Arrays.sort(permitted, Comparator.comparing(Class::getName)); // Reflection promises no order.
    List<Encoding> encodings = new ArrayList<>();
    Encoding encoding = Encodings.oneOf(permitted, encodings);
    known.put(type, encoding);
    for (Class<?> each : permitted) {
      path.add("(" + each.getSimpleName() + ")");
      Map<Type, Resolved> bound = new HashMap<>();
      for (Type parent : each.getGenericInterfaces()) {
        if (parent instanceof ParameterizedType generic && generic.getRawType() == type.raw()) {
          bound = bind(generic.getActualTypeArguments(), type);
        }
      }
      List<Resolved> arguments = new ArrayList<>();
      for (Type variable : each.getTypeParameters()) {
        arguments.add(resolve(variable, bound));
      }
      encodings.add(encodingOf(new Resolved(each, arguments)));
      path.removeLast();
    }
    description.append(';');
    return encoding;
  }

  private static Map<Type, Resolved> bind(Type[] variables, Resolved type) {
    Map<Type, Resolved> bound = new HashMap<>();
    for (int i = 0; i < variables.length; i++) {
      bound.put(variables[i], type.arguments().get(i));
    }
    return bound;
  }
}
