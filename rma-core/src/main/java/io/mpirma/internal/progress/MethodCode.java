package io.mpirma.internal.progress;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.StoreInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The bytecode of a method that is on a stack, by bytecode index. */
final class MethodCode {
  static final int NO_SLOT = -1;

  /**
   * An entry of the exception table.
   *
   * @param from where the code that it covers begins
   * @param to where that ends
   * @param type the name of the class that it takes
   * @param start where the handler begins
   * @param slot the local variable in which it keeps the exception
   */
  record Handler(int from, int to, String type, int start, int slot) {}

  /** Every long wait asks, and reading the class files of a whole stack takes milliseconds. */
  private static final ClassValue<Map<String, Optional<MethodCode>>> KNOWN =
      new ClassValue<>() {
        @Override
        protected Map<String, Optional<MethodCode>> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  /** In the order in which the JVM tries them. */
  final List<Handler> handlers;

  private final CodeAttribute code;
  private final NavigableMap<Integer, Instruction> program;
  private final Set<Integer> ordinary = new HashSet<>();

  private MethodCode(CodeAttribute code) {
    NavigableMap<Integer, Instruction> all = new TreeMap<>();
    int position = 0;
    for (CodeElement element : code) {
      if (element instanceof Instruction instruction) {
        all.put(position, instruction);
        position += instruction.sizeInBytes();
      }
    }
    this.code = code;
    this.program = all;
    this.handlers =
        code.exceptionHandlers().stream()
            .map(
                it -> {
                  int start = code.labelToBci(it.handler());
                  return new Handler(
                      code.labelToBci(it.tryStart()),
                      code.labelToBci(it.tryEnd()),
                      it.catchType()
                          .map(type -> type.asInternalName().replace('/', '.'))
                          .orElse(Throwable.class.getName()),
                      start,
                      all.get(start) instanceof StoreInstruction store ? store.slot() : NO_SLOT);
                })
            .toList();
  }

  /** Empty for a native method, or if the class file cannot be read. */
  static Optional<MethodCode> of(StackWalker.StackFrame frame) {
    return KNOWN
        .get(frame.getDeclaringClass())
        .computeIfAbsent(frame.getMethodName() + frame.getDescriptor(), _ -> read(frame));
  }

  private static Optional<MethodCode> read(StackWalker.StackFrame frame) {
    String file = "/" + frame.getClassName().replace('.', '/') + ".class";
    try (InputStream in = frame.getDeclaringClass().getResourceAsStream(file)) {
      return in == null
          ? Optional.empty()
          : ClassFile.of().parse(in.readAllBytes()).methods().stream()
              .filter(method -> method.methodName().equalsString(frame.getMethodName()))
              .filter(method -> method.methodType().equalsString(frame.getDescriptor()))
              .flatMap(method -> method.findAttribute(Attributes.code()).stream())
              .findFirst()
              .map(MethodCode::new);
    } catch (IOException | IllegalArgumentException _) {
      return Optional.empty();
    }
  }

  /** Whether the method can get there without an exception. */
  synchronized boolean isOrdinary(int at) {
    if (ordinary.isEmpty()) {
      ordinary.addAll(reachable(0).keySet());
    }
    return ordinary.contains(at);
  }

  List<Handler> handlersAt(int at) {
    return handlers.stream().filter(it -> it.from() <= at && at < it.to()).toList();
  }

  @Nullable Instruction before(int at) {
    Map.Entry<Integer, Instruction> entry = program.lowerEntry(at);
    return entry == null ? null : entry.getValue();
  }

  /** What the instruction calls, as {@code java/lang/System.exit}; empty if it is no call. */
  String callee(int at) {
    return program.get(at) instanceof InvokeInstruction call
        ? call.owner().asInternalName() + "." + call.name().stringValue()
        : "";
  }

  /** The instructions that can run from {@code start} on, if none of them throws. */
  Map<Integer, Instruction> reachable(int start) {
    return reachable(start, _ -> false);
  }

  /** The same, where some calls never return. */
  Map<Integer, Instruction> reachable(int start, IntPredicate neverReturns) {
    Map<Integer, Instruction> seen = new HashMap<>();
    Deque<Integer> next = new ArrayDeque<>(List.of(start));
    while (!next.isEmpty()) {
      int at = next.remove();
      Instruction instruction = program.get(at);
      if (instruction != null && seen.put(at, instruction) == null) {
        targets(instruction).map(code::labelToBci).forEach(next::add);
        if (fallsThrough(instruction) && !neverReturns.test(at)) {
          next.add(at + instruction.sizeInBytes());
        }
      }
    }
    return seen;
  }

  private static Stream<Label> targets(Instruction instruction) {
    return switch (instruction) {
      case BranchInstruction branch -> Stream.of(branch.target());
      case TableSwitchInstruction table -> targets(table.defaultTarget(), table.cases());
      case LookupSwitchInstruction lookup -> targets(lookup.defaultTarget(), lookup.cases());
      default -> Stream.empty();
    };
  }

  private static Stream<Label> targets(Label otherwise, List<SwitchCase> cases) {
    return Stream.concat(Stream.of(otherwise), cases.stream().map(SwitchCase::target));
  }

  private static boolean fallsThrough(Instruction instruction) {
    return switch (instruction.opcode()) {
      case GOTO, GOTO_W, ATHROW, TABLESWITCH, LOOKUPSWITCH -> false;
      default -> !(instruction instanceof ReturnInstruction);
    };
  }
}
