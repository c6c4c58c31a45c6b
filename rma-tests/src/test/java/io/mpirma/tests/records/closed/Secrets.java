package io.mpirma.tests.records.closed;

import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.function.Supplier;

/** A test loads it into a module that exports this package, but does not open it. */
public final class Secrets implements Supplier<List<Object>> {
  private enum Level {
    HIGH
  }

  @SuppressWarnings("ArrayRecordComponent") // A codec takes them.
  private record Secret(String word, Level[] levels) {
    @Override
    public String toString() {
      return word + List.of(levels);
    }
  }

  /** Anyone can make it. */
  public record Known(int number) {}

  public Secrets() {}

  @Override
  public List<Object> get() {
    return List.of(
        MethodHandles.lookup(), new Secret("word", new Level[] {Level.HIGH}), new Known(7));
  }
}
