package io.mpirma.internal.progress;

import static io.mpirma.internal.progress.MethodCode.NO_SLOT;

import java.lang.StackWalker.StackFrame;
import java.lang.classfile.Instruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Follows an exception through the handlers on a stack, to tell whether any could let the program
 * go on or succeed. Where it cannot tell, one could.
 */
final class ExceptionPath {
  /** Any other call may throw an exception of the program's, to be caught in place of this one. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "(mpi|io/mpirma(/(async|global|openmpi|ring))?)/[^/]*"
              + "|java/util/concurrent/CompletableFuture\\.(join|get)"
              + "|java/(io/PrintStream|lang/IO)\\.print.*"
              + "|java/lang/Throwable\\.addSuppressed");

  private static final Pattern ABORT = Pattern.compile("(mpi/\\w*|io/mpirma/Communicator)\\.abort");
  private static final Pattern EXIT = Pattern.compile("java/lang/(System|Runtime)\\.(exit|halt)");

  private enum Event {
    RUNS,
    THROWS_IT,
    THROWS_ANY
  }

  /** What the frame at {@code depth} may do at an index, with the exception in {@code slot}. */
  private record Step(int depth, int at, int slot, Event event) {}

  private final List<StackFrame> frames;
  private final Set<String> types = new HashSet<>();
  private final Set<Step> seen = new HashSet<>();
  private final Deque<Step> next = new ArrayDeque<>();

  private ExceptionPath(Throwable exception, List<StackFrame> frames) {
    this.frames = frames;
    for (Class<?> type = exception.getClass(); type != null; type = type.getSuperclass()) {
      types.add(type.getName());
    }
  }

  /** The first frame is in a handler, which keeps the exception in {@code slot}. */
  static boolean mayBeSurvived(Throwable exception, int slot, List<StackFrame> frames) {
    ExceptionPath path = new ExceptionPath(exception, frames);
    path.add(0, frames.getFirst().getByteCodeIndex(), slot, Event.RUNS);
    while (!path.next.isEmpty()) {
      Step step = path.next.remove();
      Optional<MethodCode> code = MethodCode.of(frames.get(step.depth()));
      if (code.isEmpty()) {
        return true;
      } else if (step.event() != Event.RUNS) {
        path.findHandlers(code.get(), step);
      } else if (!path.runHandler(code.get(), step)) {
        return true;
      }
    }
    return false;
  }

  private void add(int depth, int at, int slot, Event event) {
    Step step = new Step(depth, at, slot, event);
    if (seen.add(step)) {
      next.add(step);
    }
  }

  /** Returns whether it can end only by throwing or by failing the job. */
  private boolean runHandler(MethodCode code, Step step) {
    boolean ends = false;
    for (Map.Entry<Integer, Instruction> entry :
        code.reachable(step.at(), at -> failsTheJob(code, at)).entrySet()) {
      int at = entry.getKey();
      String callee = code.callee(at);
      if (failsTheJob(code, at)) {
        ends = true;
      } else if (entry.getValue() instanceof ReturnInstruction
          || code.isOrdinary(at)
          || EXIT.matcher(callee).matches()) {
        return false;
      } else if (entry.getValue() instanceof ThrowInstruction) {
        ends = true;
        boolean same = code.before(at) instanceof LoadInstruction it && it.slot() == step.slot();
        add(step.depth(), at, step.slot(), same ? Event.THROWS_IT : Event.THROWS_ANY);
      } else if (!callee.isEmpty() && !HARMLESS.matcher(callee).matches()) {
        add(step.depth(), at, step.slot(), Event.THROWS_ANY);
      }
    }
    return ends;
  }

  private void findHandlers(MethodCode code, Step step) {
    int depth = step.depth();
    for (MethodCode.Handler handler : code.handlersAt(step.at())) {
      if (step.event() == Event.THROWS_ANY) {
        int slot = handler.slot() == step.slot() ? NO_SLOT : step.slot();
        add(depth, handler.start(), slot, Event.RUNS);
        if (handler.type().equals(Throwable.class.getName())) {
          return;
        }
      } else if (types.contains(handler.type())) {
        add(depth, handler.start(), handler.slot(), Event.RUNS);
        return;
      }
    }
    if (depth + 1 < frames.size()) {
      // The JVM wraps what a static initializer throws.
      Event event =
          frames.get(depth).getMethodName().equals("<clinit>") ? Event.THROWS_ANY : step.event();
      add(depth + 1, frames.get(depth + 1).getByteCodeIndex(), NO_SLOT, event);
    }
  }

  private static boolean failsTheJob(MethodCode code, int at) {
    return ABORT.matcher(code.callee(at)).matches()
        || (EXIT.matcher(code.callee(at)).matches()
            && code.before(at) instanceof ConstantInstruction status
            && !status.constantValue().equals(0));
  }
}
