package io.mpirma.internal.grid;

import io.mpirma.internal.base.Invariant;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.checkerframework.checker.calledmethods.qual.EnsuresCalledMethods;
import org.checkerframework.checker.mustcall.qual.Owning;

/**
 * A file whose calls ignore interrupts and keep them set. An interrupt closes a channel that its
 * thread is using, so the channel has a thread of its own.
 */
public final class UninterruptibleFile implements Closeable {
  private interface FileCall {
    long run() throws IOException;
  }

  @SuppressWarnings("required.method.not.called") // It is shut down, as its close would wait.
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(
          Thread.ofPlatform().name("mpi-rma-file").daemon().factory());

  private final @Owning FileChannel channel;

  UninterruptibleFile(Path path, OpenOption option) throws IOException {
    this.channel = FileChannel.open(path, option);
  }

  public long size() throws IOException {
    return await(channel::size);
  }

  /** Fills a buffer, whose first byte is the file's at {@code position}. */
  public void read(long position, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      if (await(() -> channel.read(bytes, position + bytes.position())) < 0) {
        throw new IOException("it is cut short");
      }
    }
  }

  void write(long position, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      var _ = await(() -> channel.write(bytes, position + bytes.position()));
    }
  }

  void force() throws IOException {
    var _ =
        await(
            () -> {
              channel.force(true);
              return 0;
            });
  }

  private long await(FileCall call) throws IOException {
    try {
      return CompletableFuture.supplyAsync(
              () -> {
                try {
                  return call.run();
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              },
              thread)
          .join();
    } catch (CompletionException e) {
      switch (Invariant.present(e.getCause())) {
        case UncheckedIOException failed -> throw Invariant.present(failed.getCause());
        case Error error -> throw error;
        default -> throw e;
      }
    }
  }

  @Override
  @EnsuresCalledMethods(value = "channel", methods = "close")
  public void close() throws IOException {
    try {
      channel.close();
    } finally {
      thread.shutdown();
    }
  }
}
