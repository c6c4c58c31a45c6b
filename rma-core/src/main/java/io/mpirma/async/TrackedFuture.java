package io.mpirma.async;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/** A future that knows every future of the engine that it depends on, however it was derived. */
abstract class TrackedFuture<T> extends CompletableFuture<T> {
  final Demand demand;

  TrackedFuture(Demand demand) {
    this.demand = demand;
  }

  /** A copy is there to shield its source, so it wants the result for good. */
  @Override
  public CompletableFuture<T> copy() {
    demand.count(1);
    return super.copy();
  }

  @Override
  public CompletionStage<T> minimalCompletionStage() {
    demand.count(1);
    return super.minimalCompletionStage();
  }

  private static <R> CompletableFuture<R> alsoOn(
      CompletionStage<?> other, CompletableFuture<R> stage) {
    if (other instanceof TrackedFuture<?> source && stage instanceof TrackedFuture<?> dependent) {
      dependent.demand.dependOn(source.demand);
    }
    return stage;
  }

  /** Stands for the future that a function will return. */
  private record Inner(Demand demand) {
    <A, R> Function<A, CompletionStage<R>> noting(
        Function<? super A, ? extends CompletionStage<R>> fn) {
      return argument -> {
        CompletionStage<R> made = fn.apply(argument);
        if (made instanceof TrackedFuture<?> source && !demand.tryDependOn(source.demand)) {
          // It ended while the function ran. So does this stage, in its place.
          source.thenRun(() -> {}).cancel(false);
        }
        return made;
      };
    }
  }

  private static <R> CompletableFuture<R> composed(Function<Inner, CompletableFuture<R>> compose) {
    Inner inner = new Inner(new Demand(null));
    CompletableFuture<R> stage = compose.apply(inner);
    if (stage instanceof TrackedFuture<?> dependent) {
      dependent.demand.keep(inner.demand());
    }
    return stage;
  }

  @Override
  public <U, V> CompletableFuture<V> thenCombine(
      CompletionStage<? extends U> other, BiFunction<? super T, ? super U, ? extends V> fn) {
    return alsoOn(other, super.thenCombine(other, fn));
  }

  @Override
  public <U, V> CompletableFuture<V> thenCombineAsync(
      CompletionStage<? extends U> other, BiFunction<? super T, ? super U, ? extends V> fn) {
    return alsoOn(other, super.thenCombineAsync(other, fn));
  }

  @Override
  public <U, V> CompletableFuture<V> thenCombineAsync(
      CompletionStage<? extends U> other,
      BiFunction<? super T, ? super U, ? extends V> fn,
      Executor executor) {
    return alsoOn(other, super.thenCombineAsync(other, fn, executor));
  }

  @Override
  public <U> CompletableFuture<Void> thenAcceptBoth(
      CompletionStage<? extends U> other, BiConsumer<? super T, ? super U> action) {
    return alsoOn(other, super.thenAcceptBoth(other, action));
  }

  @Override
  public <U> CompletableFuture<Void> thenAcceptBothAsync(
      CompletionStage<? extends U> other, BiConsumer<? super T, ? super U> action) {
    return alsoOn(other, super.thenAcceptBothAsync(other, action));
  }

  @Override
  public <U> CompletableFuture<Void> thenAcceptBothAsync(
      CompletionStage<? extends U> other,
      BiConsumer<? super T, ? super U> action,
      Executor executor) {
    return alsoOn(other, super.thenAcceptBothAsync(other, action, executor));
  }

  @Override
  public CompletableFuture<Void> runAfterBoth(CompletionStage<?> other, Runnable action) {
    return alsoOn(other, super.runAfterBoth(other, action));
  }

  @Override
  public CompletableFuture<Void> runAfterBothAsync(CompletionStage<?> other, Runnable action) {
    return alsoOn(other, super.runAfterBothAsync(other, action));
  }

  @Override
  public CompletableFuture<Void> runAfterBothAsync(
      CompletionStage<?> other, Runnable action, Executor executor) {
    return alsoOn(other, super.runAfterBothAsync(other, action, executor));
  }

  @Override
  public <U> CompletableFuture<U> applyToEither(
      CompletionStage<? extends T> other, Function<? super T, U> fn) {
    return alsoOn(other, super.applyToEither(other, fn));
  }

  @Override
  public <U> CompletableFuture<U> applyToEitherAsync(
      CompletionStage<? extends T> other, Function<? super T, U> fn) {
    return alsoOn(other, super.applyToEitherAsync(other, fn));
  }

  @Override
  public <U> CompletableFuture<U> applyToEitherAsync(
      CompletionStage<? extends T> other, Function<? super T, U> fn, Executor executor) {
    return alsoOn(other, super.applyToEitherAsync(other, fn, executor));
  }

  @Override
  public CompletableFuture<Void> acceptEither(
      CompletionStage<? extends T> other, Consumer<? super T> action) {
    return alsoOn(other, super.acceptEither(other, action));
  }

  @Override
  public CompletableFuture<Void> acceptEitherAsync(
      CompletionStage<? extends T> other, Consumer<? super T> action) {
    return alsoOn(other, super.acceptEitherAsync(other, action));
  }

  @Override
  public CompletableFuture<Void> acceptEitherAsync(
      CompletionStage<? extends T> other, Consumer<? super T> action, Executor executor) {
    return alsoOn(other, super.acceptEitherAsync(other, action, executor));
  }

  @Override
  public CompletableFuture<Void> runAfterEither(CompletionStage<?> other, Runnable action) {
    return alsoOn(other, super.runAfterEither(other, action));
  }

  @Override
  public CompletableFuture<Void> runAfterEitherAsync(CompletionStage<?> other, Runnable action) {
    return alsoOn(other, super.runAfterEitherAsync(other, action));
  }

  @Override
  public CompletableFuture<Void> runAfterEitherAsync(
      CompletionStage<?> other, Runnable action, Executor executor) {
    return alsoOn(other, super.runAfterEitherAsync(other, action, executor));
  }

  @Override
  public <U> CompletableFuture<U> thenCompose(
      Function<? super T, ? extends CompletionStage<U>> fn) {
    return composed(inner -> super.thenCompose(inner.noting(fn)));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super T, ? extends CompletionStage<U>> fn) {
    return composed(inner -> super.thenComposeAsync(inner.noting(fn)));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super T, ? extends CompletionStage<U>> fn, Executor executor) {
    return composed(inner -> super.thenComposeAsync(inner.noting(fn), executor));
  }

  @Override
  public CompletableFuture<T> exceptionallyCompose(
      Function<Throwable, ? extends CompletionStage<T>> fn) {
    return composed(inner -> super.exceptionallyCompose(inner.noting(fn)));
  }

  @Override
  public CompletableFuture<T> exceptionallyComposeAsync(
      Function<Throwable, ? extends CompletionStage<T>> fn) {
    return composed(inner -> super.exceptionallyComposeAsync(inner.noting(fn)));
  }

  @Override
  public CompletableFuture<T> exceptionallyComposeAsync(
      Function<Throwable, ? extends CompletionStage<T>> fn, Executor executor) {
    return composed(inner -> super.exceptionallyComposeAsync(inner.noting(fn), executor));
  }
}
