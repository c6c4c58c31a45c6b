package io.mpirma.internal.unwind;

import java.io.IOException;
import java.io.InputStream;
import java.lang.StackWalker.StackFrame;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.ExceptionCatch;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A method's bytecode, as its class file has it. The <em>depth</em> of an instruction is the least
 * number of exceptions that it takes to get there.
 */
final class MethodCode {
  /**
   * A call in the method.
   *
   * @param at its bytecode index
   * @param line its line; -1 without a line table
   * @param callee the name and descriptor of what it calls
   * @param depth its depth
   * @param rethrowDepth the least depth from here on, if only a throw can follow; else 0
   */
  record Invocation(int at, int line, String callee, int depth, int rethrowDepth) {}

  /** Every close asks, and reading the class files of a whole stack takes milliseconds. */
  private static final ClassValue<Map<String, List<Invocation>>> KNOWN =
      new ClassValue<>() {
        @Override
        protected Map<String, List<Invocation>> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private final CodeAttribute code;
  private final Map<Integer, Instruction> program = new HashMap<>();
  private final Map<Integer, Integer> lines = new HashMap<>();
  private final Map<Integer, Integer> depths = new HashMap<>();

  private MethodCode(CodeAttribute code) {
    this.code = code;
  }

  /** None if the method has no handler, or its class file cannot be read. */
  static List<Invocation> callsOf(StackFrame frame) {
    return KNOWN.get(frame.getDeclaringClass()).computeIfAbsent(signature(frame), _ -> read(frame));
  }

  static String signature(StackFrame frame) {
    return frame.getMethodName() + frame.getDescriptor();
  }

  private static List<Invocation> read(StackFrame frame) {
    String file = "/" + frame.getClassName().replace('.', '/') + ".class";
    try (InputStream in = frame.getDeclaringClass().getResourceAsStream(file)) {
      return in == null
          ? List.of()
          : ClassFile.of().parse(in.readAllBytes()).methods().stream()
              .filter(method -> method.methodName().equalsString(frame.getMethodName()))
              .filter(method -> method.methodType().equalsString(frame.getDescriptor()))
              .flatMap(method -> method.findAttribute(Attributes.code()).stream())
              .filter(code -> !code.exceptionHandlers().isEmpty())
              .flatMap(code -> new MethodCode(code).calls().stream())
              .toList();
    } catch (IOException | IllegalArgumentException _) {
      return List.of();
    }
  }

  private List<Invocation> calls() {
    int position = 0;
    int line = -1;
    for (CodeElement element : code) {
      if (element instanceof LineNumber number) {
        line = number.line();
      } else if (element instanceof Instruction instruction) {
        program.put(position, instruction);
        lines.put(position, line);
        position += instruction.sizeInBytes();
      }
    }
    findDepths();
    List<Invocation> calls = new ArrayList<>();
    depths.forEach(
        (at, depth) -> {
          if (program.get(at) instanceof InvokeInstruction call) {
            String callee = call.name().stringValue() + call.type().stringValue();
            calls.add(
                new Invocation(
                    at,
                    lines.getOrDefault(at, -1),
                    callee,
                    depth,
                    depth == 0 ? 0 : rethrowDepth(at)));
          }
        });
    return calls;
  }

  private void findDepths() {
    List<Integer> entries = List.of(0);
    for (int depth = 0; !entries.isEmpty(); depth++) {
      for (int at : reachable(entries)) {
        depths.putIfAbsent(at, depth);
      }
      entries =
          code.exceptionHandlers().stream()
              .filter(this::coversKnownCode)
              .map(handler -> code.labelToBci(handler.handler()))
              .filter(start -> !depths.containsKey(start))
              .toList();
    }
  }

  private boolean coversKnownCode(ExceptionCatch handler) {
    return IntStream.range(code.labelToBci(handler.tryStart()), code.labelToBci(handler.tryEnd()))
        .anyMatch(depths::containsKey);
  }

  private int rethrowDepth(int call) {
    Set<Integer> after = reachable(List.of(call));
    boolean onlyThrows =
        after.stream().anyMatch(at -> program.get(at) instanceof ThrowInstruction)
            && after.stream().noneMatch(at -> program.get(at) instanceof ReturnInstruction);
    return onlyThrows
        ? after.stream().mapToInt(at -> depths.getOrDefault(at, 0)).min().orElse(0)
        : 0;
  }

  /** The instructions that can run from these on, if none of them throws. */
  private Set<Integer> reachable(List<Integer> starts) {
    Set<Integer> seen = new HashSet<>();
    Deque<Integer> next = new ArrayDeque<>(starts);
    while (!next.isEmpty()) {
      int at = next.remove();
      Instruction instruction = program.get(at);
      if (instruction != null && seen.add(at)) {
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
