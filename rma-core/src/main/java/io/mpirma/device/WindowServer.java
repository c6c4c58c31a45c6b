package io.mpirma.device;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.device.DeviceMemory;
import io.mpirma.internal.device.DeviceRange;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.Piece;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Does the last copy of peers' staged operations on this rank's part, and every add. */
final class WindowServer implements Endpoint.Handler {
  private final DeviceMemory own;
  private final ElementType kind;

  /** The puts and gets that are under way, by origin. */
  private final Map<Integer, DeviceLoan> transfers = new HashMap<>();

  WindowServer(DeviceMemory own, ElementType kind) {
    this.own = own;
    this.kind = kind;
  }

  /** A message's one word is its offset in the window, in bytes. */
  @Override
  public boolean handle(Piece piece) {
    try {
      serve(piece);
    } catch (RuntimeException e) {
      piece.refuse(String.valueOf(e.getMessage())); // The driver's error is the origin's to handle.
    }
    return true;
  }

  private void serve(Piece piece) {
    if (piece.flow == Flow.BOTH_WAYS) {
      add(piece);
      return;
    }
    if (piece.offset == 0) {
      drop(piece.peer); // Its origin threw half-way.
      transfers.put(
          piece.peer,
          new DeviceLoan(new DeviceRange(own, piece.word(0), piece.total)).hold("an operation"));
    }
    DeviceLoan loan = transfers.get(piece.peer);
    if (loan == null) {
      throw new IllegalStateException("an earlier piece failed");
    }
    boolean goesOn = false;
    try {
      if (piece.flow == Flow.PUT) {
        loan.write(piece.in, piece.offset, piece.bytes);
      } else {
        loan.read(piece.offset, piece.out, piece.bytes);
      }
      goesOn = !piece.isLast();
      if (!goesOn) {
        loan.complete();
      }
    } finally {
      if (!goesOn) {
        drop(piece.peer);
      }
    }
  }

  /** Atomic, as pieces are served one at a time. */
  private void add(Piece piece) {
    long at = piece.word(0) + piece.offset;
    own.transfer("fetchAdd", false, at, ALL.asSlice(piece.out, piece.bytes));
    kind.add(ALL, piece.out, ALL, piece.in, piece.bytes / kind.bytes());
    own.transfer("fetchAdd", true, at, ALL.asSlice(piece.in, piece.bytes));
  }

  private void drop(int peer) {
    DeviceLoan loan = transfers.remove(peer);
    if (loan != null) {
      loan.end(true);
    }
  }

  /** Once nothing is served any more. */
  void end() {
    List.copyOf(transfers.keySet()).forEach(this::drop);
  }
}
