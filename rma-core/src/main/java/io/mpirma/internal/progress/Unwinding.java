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
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Tells whether an exception is passing through the current thread. The compiler emits the calls of
 * try-with-resources and {@code finally} a second time for that case, where only an exception
 * handler reaches them and only a rethrow follows.
 */
public final class Unwinding {
  private Unwinding() {}

  /** False also where it cannot tell. The first call takes tens of milliseconds. */
  public static boolean isUnderWay() {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
        .walk(frames -> frames.anyMatch(Unwinding::isRethrowing));
  }

  private static boolean isRethrowing(StackWalker.StackFrame frame) {
    Optional<CodeAttribute> code = codeOf(frame);
    if (code.isEmpty()) {
      return false;
    }
    NavigableMap<Integer, Instruction> program = new TreeMap<>();
    int position = 0;
    for (CodeElement element : code.get()) {
      if (element instanceof Instruction instruction) {
        program.put(position, instruction);
        position += instruction.sizeInBytes();
      }
    }
    int call = frame.getByteCodeIndex();
    if (reachable(code.get(), program, 0).containsKey(call)) {
      return false;
    }
    Collection<Instruction> after = reachable(code.get(), program, call).values();
    return after.stream().anyMatch(ThrowInstruction.class::isInstance)
        && after.stream().noneMatch(ReturnInstruction.class::isInstance);
  }

  private static Optional<CodeAttribute> codeOf(StackWalker.StackFrame frame) {
    String file = "/" + frame.getClassName().replace('.', '/') + ".class";
    try (InputStream in = frame.getDeclaringClass().getResourceAsStream(file)) {
      return in == null
          ? Optional.empty()
          : ClassFile.of().parse(in.readAllBytes()).methods().stream()
              .filter(method -> method.methodName().equalsString(frame.getMethodName()))
              .filter(method -> method.methodType().equalsString(frame.getDescriptor()))
              .flatMap(method -> method.findAttribute(Attributes.code()).stream())
              .findFirst();
    } catch (IOException | IllegalArgumentException _) {
      return Optional.empty();
    }
  }

  /** The instructions that can run from {@code start} on, if none of them throws. */
  private static Map<Integer, Instruction> reachable(
      CodeAttribute code, Map<Integer, Instruction> program, int start) {
    Map<Integer, Instruction> seen = new HashMap<>();
    Deque<Integer> next = new ArrayDeque<>(List.of(start));
    while (!next.isEmpty()) {
      int at = next.remove();
      Instruction instruction = program.get(at);
      if (instruction != null && seen.put(at, instruction) == null) {
        targets(instruction).map(code::labelToBci).forEach(next::add);
        if (fallsThrough(instruction)) {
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
