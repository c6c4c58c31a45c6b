package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * A parameter of a running Open MPI, wherever its value came from.
 *
 * @param storage the address of Open MPI's own number, or of its pointer to the text
 */
public record McaVariable(long storage) {
  private static final Downcall FIND = new Downcall("mca_base_var_find_by_name", 2);
  private static final Downcall VALUE = new Downcall("mca_base_var_get_value", 4);

  /** The parameter; empty on another MPI, or if its component is not loaded. */
  public static Optional<McaVariable> named(String name) {
    if (MpiLibrary.loaded().find("mca_base_var_find_by_name").isEmpty()) {
      return Optional.empty();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_LONG);
      boolean found =
          FIND.attempt(arena.allocateFrom(name).address(), out.address()) == 0
              && VALUE.attempt(out.get(JAVA_INT, 0), out.address(), 0, 0) == 0;
      return Optional.of(new McaVariable(out.get(JAVA_LONG, 0))).filter(variable -> found);
    }
  }

  public static Optional<McaVariable> withText(String name) {
    return named(name).filter(variable -> variable.pointer() != 0);
  }

  public String text() {
    return Memory.ALL.getString(pointer());
  }

  public int number() {
    return Memory.ALL.get(JAVA_INT, storage);
  }

  /** For a parameter that is true or false. */
  public void switchOn() {
    Memory.ALL.set(JAVA_BYTE, storage, (byte) 1);
  }

  public long pointer() {
    return Memory.ALL.get(JAVA_LONG, storage);
  }

  /** Points the parameter at another text. Open MPI frees the one that it holds at the end. */
  public void pointAt(long text) {
    Memory.ALL.set(JAVA_LONG, storage, text);
  }
}
