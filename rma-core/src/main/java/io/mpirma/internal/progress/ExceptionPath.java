package io.mpirma.internal.progress;

import static io.mpirma.internal.progress.MethodCode.NO_SLOT;

import java.lang.StackWalker.StackFrame;
import java.lang.classfile.Instruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Follows an exception through the handlers on a stack, to tell whether any could let the program
 * go on. Where it cannot tell, one could.
 */
final class ExceptionPath {
  static final String ADD_SUPPRESSED = "java/lang/Throwable.addSuppressed";

  /** Any other call may throw an exception of the program's, to be caught in place of this one. */
  private static final Pattern MPI_CALL =
      Pattern.compile("(mpi|io/mpirma(/(async|global|openmpi|ring))?)/[^/]*");

  private static final Pattern ABORT = Pattern.compile("(mpi/\\w*|io/mpirma/Communicator)\\.abort");

  /** Code of the frame at {@code depth}, run with the exception in the variable {@code slot}. */
  private record Place(int depth, int start, int slot) {}

  private final List<StackFrame> frames;
  private final Set<String> types = new HashSet<>();
  private final Set<Place> visited = new HashSet<>();

  private ExceptionPath(Throwable exception, List<StackFrame> frames) {
    this.frames = frames;
    for (Class<?> type = exception.getClass(); type != null; type = type.getSuperclass()) {
      types.add(type.getName());
    }
  }

  /**
   * Whether the thread is sure to die of it. The first frame is in a handler, which keeps it in
   * {@code slot}.
   */
  static boolean isUncaught(Throwable exception, int slot, List<StackFrame> frames) {
    ExceptionPath path = new ExceptionPath(exception, frames);
    Place place = new Place(0, frames.getFirst().getByteCodeIndex(), slot);
    return MethodCode.of(frames.getFirst()).filter(code -> !path.goesOn(code, place)).isPresent();
  }

  /** Whether the program may go on from this place in a handler. */
  private boolean goesOn(MethodCode code, Place place) {
    if (!visited.add(place)) {
      return false;
    }
    Map<Integer, Instruction> ordinary = code.reachable(0);
    for (Map.Entry<Integer, Instruction> step :
        code.reachable(place.start(), at -> failsTheJob(code, at)).entrySet()) {
      int at = step.getKey();
      if (step.getValue() instanceof ReturnInstruction || ordinary.containsKey(at)) {
        return true;
      }
      boolean throwing = step.getValue() instanceof ThrowInstruction;
      boolean same =
          throwing && code.before(at) instanceof LoadInstruction it && it.slot() == place.slot();
      if ((throwing || mayThrow(code.callee(at)))
          && mayBeCaught(code, new Place(place.depth(), at, place.slot()), same)) {
        return true;
      }
    }
    return false;
  }

  /** What is thrown at this place is the {@code same} exception, or one of any type. */
  private boolean mayBeCaught(MethodCode code, Place place, boolean same) {
    for (MethodCode.Handler handler : code.handlersAt(place.start())) {
      boolean takesIt =
          same ? types.contains(handler.type()) : handler.type().equals(Throwable.class.getName());
      int slot = same ? handler.slot() : handler.slot() == place.slot() ? NO_SLOT : place.slot();
      if ((takesIt || !same) && goesOn(code, new Place(place.depth(), handler.start(), slot))) {
        return true;
      } else if (takesIt) {
        return false;
      }
    }
    int depth = place.depth() + 1;
    if (depth == frames.size()) {
      return false;
    }
    // The JVM wraps what a static initializer throws.
    boolean stillSame = same && !frames.get(place.depth()).getMethodName().equals("<clinit>");
    Place call = new Place(depth, frames.get(depth).getByteCodeIndex(), NO_SLOT);
    return MethodCode.of(frames.get(depth))
        .map(caller -> mayBeCaught(caller, call, stillSame))
        .orElse(true);
  }

  private static boolean mayThrow(String callee) {
    return !callee.isEmpty()
        && !callee.equals(ADD_SUPPRESSED)
        && !MPI_CALL.matcher(callee).matches();
  }

  private static boolean failsTheJob(MethodCode code, int at) {
    return ABORT.matcher(code.callee(at)).matches()
        || (code.callee(at).equals("java/lang/System.exit")
            && code.before(at) instanceof ConstantInstruction status
            && !status.constantValue().equals(0));
  }
}
