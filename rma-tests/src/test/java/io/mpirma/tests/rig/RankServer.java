package io.mpirma.tests.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.mpirma.Mpi;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.PrintStream;
import java.io.Serializable;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;

/** One rank of a job that {@link Ranks} keeps: runs the bodies that arrive on a socket. */
final class RankServer {
  /** How a body ended on one rank; the output has its stack trace if it failed. */
  record Outcome(int rank, boolean passed, String output) implements Serializable {}

  private RankServer() {}

  static void serve(String socket) throws IOException, ClassNotFoundException {
    try (Mpi mpi = Mpi.init();
        SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
      while (true) {
        Object body = new ObjectInputStream(Channels.newInputStream(channel)).readObject();
        Outcome outcome = run(mpi, (Ranks.Body) body);
        new ObjectOutputStream(Channels.newOutputStream(channel)).writeObject(outcome);
      }
    } catch (EOFException _) {
      // The tests are over.
    }
  }

  private static Outcome run(Mpi mpi, Ranks.Body body) {
    PrintStream out = System.out;
    PrintStream err = System.err;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    PrintStream capture = new PrintStream(output, true, UTF_8);
    System.setOut(capture);
    System.setErr(capture);
    try {
      body.run(mpi.world());
      return new Outcome(mpi.world().rank(), true, output.toString(UTF_8));
    } catch (Throwable failure) {
      failure.printStackTrace(capture);
      return new Outcome(mpi.world().rank(), false, output.toString(UTF_8));
    } finally {
      System.setOut(out);
      System.setErr(err);
      System.clearProperty("io.mpirma.direct");
      System.clearProperty("io.mpirma.progress");
    }
  }
}
