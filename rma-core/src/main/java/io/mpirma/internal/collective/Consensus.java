package io.mpirma.internal.collective;

import io.mpirma.internal.base.Invariant;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Within a collective: turns what fails on some ranks into the same exception on all of them. */
public final class Consensus {
  private static final int LONGEST_MESSAGE = 1024;

  /** Two requests and the words around them fit a message. */
  private static final int LONGEST_REQUEST = 400;

  private final Agreement agreement;
  private final int rank;
  private final int size;

  public Consensus(Agreement agreement, int rank, int size) {
    this.agreement = agreement;
    this.rank = rank;
    this.size = size;
  }

  /**
   * Refuses on every rank arguments that are wrong on one, or that differ from rank 0's. It takes
   * one round if all is well.
   *
   * @param request all that the ranks must agree on, in words that follow "asks for"
   * @param fault what is wrong with this rank's arguments, if anything
   * @param refusal makes the exception from a message that names the lowest such rank
   */
  public void requireSame(
      String request, @Nullable String fault, Function<String, RuntimeException> refusal) {
    long hash = request.chars().asLongStream().reduce(1, (sum, c) -> sum * 0x9e3779b97f4a7c15L + c);
    long[] most =
        agreement.max(fault == null ? 0 : 1, hash, rank == 0 ? hash : Long.MIN_VALUE, ~hash);
    if (most[0] == 0 && most[1] == ~most[3]) {
      return;
    }
    String brief =
        request.length() > LONGEST_REQUEST
            ? request.substring(0, LONGEST_REQUEST) + "..."
            : request;
    String own = "rank " + rank + " asks for " + brief;
    String message;
    if (most[0] != 0) {
      message = fault == null ? null : own + "; " + fault;
    } else {
      String first = firstText(brief);
      message =
          hash == most[2]
              ? null
              : own + ", but rank 0 for " + first + "; every rank must pass the same";
    }
    throw refusal.apply(Invariant.present(firstText(message)));
  }

  /**
   * Runs a step that may throw on some ranks only, and then throws on all: what {@code refusal}
   * makes of the lowest such rank's message. The others {@code undo} theirs.
   */
  public <R extends @NonNull Object> R together(
      Supplier<R> step, Consumer<R> undo, Function<String, RuntimeException> refusal) {
    R result;
    try {
      result = step.get();
    } catch (RuntimeException e) {
      RuntimeException thrown =
          refusal.apply(Invariant.present(firstText(String.valueOf(e.getMessage()))));
      thrown.addSuppressed(e);
      throw thrown;
    }
    String message = firstText(null);
    if (message != null) {
      undo.accept(result);
      throw refusal.apply(message);
    }
    return result;
  }

  /** The text of the lowest rank that has one. */
  @Nullable String firstText(@Nullable String own) {
    long first = -agreement.max(own == null ? -size : -rank)[0];
    if (first == size) {
      return null;
    }
    long[] letters =
        own != null && first == rank ? own.codePoints().asLongStream().toArray() : new long[0];
    int[] text =
        LongStream.of(agreement.max(Arrays.copyOf(letters, LONGEST_MESSAGE)))
            .mapToInt(it -> (int) it)
            .takeWhile(it -> it != 0)
            .toArray();
    return new String(text, 0, text.length);
  }
}
