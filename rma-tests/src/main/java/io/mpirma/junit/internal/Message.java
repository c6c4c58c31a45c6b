package io.mpirma.junit.internal;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import org.checkerframework.checker.nullness.qual.Nullable;

/** What passes over the socket between the JVM that runs the tests and a rank. */
sealed interface Message extends Serializable {
  /** To a rank, which answers with an {@link Outcome}. */
  record Run(RankTask task) implements Message {}

  /** To a rank, which answers with its {@link Threads} whatever it is doing. */
  record ShowThreads() implements Message {}

  /** A rank's first message, once MPI is running. */
  record Ready(int rank) implements Message {}

  /** The set-up of its task is over. */
  record Begun() implements Message {}

  /** How far a rank has got with its task. */
  enum Stage {
    CLEANING_UP,
    ENDED,
    ENDED_TIDILY
  }

  record Outcome(int rank, Stage stage, @Nullable Throwable thrown) implements Message {}

  record Threads(int rank, String dump) implements Message {}

  /** In place of whatever a rank would have sent. */
  record Lost(int rank, Exception cause) implements Message {}

  /** Sends all of it, or nothing if it cannot be serialized. */
  default void send(SocketChannel channel) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(this);
    }
    channel.write(ByteBuffer.wrap(bytes.toByteArray()));
  }

  /** Only the user's own processes can reach the socket, whose folder is private. */
  @SuppressWarnings("required.method.not.called") // Closing the stream would close the channel.
  static Message receive(SocketChannel channel) throws IOException, ClassNotFoundException {
    return (Message) new ObjectInputStream(Channels.newInputStream(channel)).readObject();
  }
}
