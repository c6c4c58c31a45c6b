package io.mpirma.internal.codec;

import static java.lang.invoke.MethodType.methodType;

import io.mpirma.internal.base.Invariant;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A record or a box, by one method handle for each direction. The JIT compiles such a handle as a
 * whole, so primitive components are not boxed.
 */
final class HandleEncoding extends Encoding {
  private static final MethodType WRITE = methodType(void.class, Output.class, Object.class);
  private static final MethodType READ = methodType(Object.class, Input.class);
  private static final Map<Class<?>, String> READERS =
      Map.of(
          boolean.class, "readBoolean",
          byte.class, "readByte",
          char.class, "readChar",
          short.class, "readShort",
          int.class, "readInt",
          long.class, "readLong",
          float.class, "readFloat",
          double.class, "readDouble");

  /**
   * How one component is written and read.
   *
   * @param writer takes an output and the component
   * @param reader takes an input
   */
  record Part(MethodHandle writer, MethodHandle reader) {
    static Part ofPrimitive(Class<?> type) throws ReflectiveOperationException {
      MethodHandles.Lookup own = MethodHandles.lookup();
      return new Part(
          own.findVirtual(Output.class, "write", methodType(void.class, type)),
          own.findVirtual(Input.class, Invariant.present(READERS.get(type)), methodType(type)));
    }

    static Part of(Encoding encoding) throws ReflectiveOperationException {
      MethodHandles.Lookup own = MethodHandles.lookup();
      return new Part(
          own.findVirtual(Encoding.class, "writePart", WRITE).bindTo(encoding),
          own.findVirtual(Encoding.class, "readPart", READ).bindTo(encoding));
    }
  }

  // Set after construction, since a record may contain itself. A codec's final field publishes
  // them.
  private MethodHandle writer = MethodHandles.empty(WRITE);
  private MethodHandle reader = MethodHandles.empty(READ);

  HandleEncoding box(Part primitive) {
    writer = primitive.writer().asType(WRITE);
    reader = primitive.reader().asType(READ);
    return this;
  }

  void record(MethodHandle constructor, List<MethodHandle> accessors, List<Part> parts) {
    MethodHandle[] readers = new MethodHandle[parts.size()];
    List<MethodHandle> writers = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      Class<?> type = constructor.type().parameterType(i);
      MethodHandle write = parts.get(i).writer().asType(WRITE.changeParameterType(1, type));
      writers.add(MethodHandles.filterArguments(write, 1, accessors.get(i)).asType(WRITE));
      readers[i] = parts.get(i).reader().asType(READ.changeReturnType(type));
    }
    writer = inTurn(writers);
    MethodHandle fromInputs = MethodHandles.filterArguments(constructor, 0, readers);
    reader =
        MethodHandles.permuteArguments(
                fromInputs,
                READ.changeReturnType(constructor.type().returnType()),
                new int[readers.length])
            .asType(READ);
  }

  /** By halves, since a chain would take a frame of the stack for every component. */
  private static MethodHandle inTurn(List<MethodHandle> writers) {
    int half = writers.size() / 2;
    if (half == 0) {
      return writers.isEmpty() ? MethodHandles.empty(WRITE) : writers.getFirst();
    }
    return MethodHandles.foldArguments(
        inTurn(writers.subList(half, writers.size())), inTurn(writers.subList(0, half)));
  }

  @Override
  void write(Output out, Object value) {
    try {
      writer.invokeExact(out, value);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  @Override
  Object read(Input in) {
    try {
      return (Object) reader.invokeExact(in);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }
}
