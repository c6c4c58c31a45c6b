package io.mpirma.examples.openmpi;

import io.mpirma.Mpi;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.RivalWindow;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.openmpi.OpenMpiBindings;
import java.nio.ByteBuffer;
import mpi.MPI;
import mpi.MPIException;
import mpi.Win;

/** All that the examples ask of {@code mpi.jar}. */
public final class PresentBindings extends Bindings {
  @Override
  public Mpi init() {
    return OpenMpiBindings.init(new String[0]);
  }

  @Override
  public RivalWindow allocate(int bytes, boolean shared) {
    int flavor = shared ? Win.FLAVOR_SHARED : Win.FLAVOR_PRIVATE;
    try {
      Win win = new Win(bytes, 1, MPI.INFO_NULL, MPI.COMM_WORLD, MPI.newByteBuffer(8), flavor);
      win.lockAll(MPI.MODE_NOCHECK);
      return new BindingsWindow(win, MPI.newByteBuffer(Long.BYTES));
    } catch (MPIException e) {
      throw new IllegalStateException(e);
    }
  }

  private record BindingsWindow(Win win, ByteBuffer previous) implements RivalWindow {
    @Override
    public void repeat(Operation operation, ByteBuffer local, int bytes, int times) {
      MpiRuntime.running().network().enter(); // A program on the bindings has no progress thread.
      try {
        for (int i = 0; i < times; i++) {
          switch (operation) {
            case PUT -> win.put(local, bytes, MPI.BYTE, 1, 0, bytes, MPI.BYTE);
            case GET -> win.get(local, bytes, MPI.BYTE, 1, 0, bytes, MPI.BYTE);
            case FETCH_ADD -> win.fetchAndOp(local, previous, MPI.LONG, 1, 0, MPI.SUM);
          }
          win.flush(1);
        }
      } catch (MPIException e) {
        throw new IllegalStateException(e);
      } finally {
        MpiRuntime.running().network().leave();
      }
    }

    @Override
    public void close() {
      try {
        win.unlockAll();
        win.free();
      } catch (MPIException e) {
        throw new IllegalStateException(e);
      }
    }
  }
}
