package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Takes short records to any ranks in as many steps as the ranks have bits. At step k each record
 * whose way has bit k goes 2^k ranks on (Bruck's algorithm). A record is its destination, its
 * source, its size and that many bytes.
 */
final class Router implements Payload {
  private static final int SOURCE = 4;
  private static final int SIZE = 8;
  private static final int DATA = 12;

  private final Agreement agreement;
  private final NativeBytes leaving = new NativeBytes();
  private NativeBytes here = new NativeBytes();
  private NativeBytes staying = new NativeBytes();

  Router(Agreement agreement) {
    this.agreement = agreement;
  }

  /** Drops the records, and their memory if it is much. */
  void clear() {
    here.clear();
    staying.clear();
    leaving.clear();
  }

  /** Returns where to write a record's bytes. */
  long add(int destination, int bytes) {
    long at = here.append(DATA + (long) bytes);
    ALL.set(JAVA_INT_UNALIGNED, at, destination);
    ALL.set(JAVA_INT_UNALIGNED, at + SOURCE, agreement.rank);
    ALL.set(JAVA_INT_UNALIGNED, at + SIZE, bytes);
    return at + DATA;
  }

  /** Within a collective. Returns where each rank's record for this one is, or 0. */
  long[] route() {
    int rank = agreement.rank;
    int size = agreement.size;
    for (int distance = 1; distance < size; distance *= 2) {
      leaving.clear();
      staying.clear();
      for (long at = here.address(); at < here.address() + here.size(); at += length(at)) {
        int way = Math.floorMod(ALL.get(JAVA_INT_UNALIGNED, at) - rank, size);
        ((way & distance) == 0 ? staying : leaving).append(at, length(at));
      }
      NativeBytes old = here;
      here = staying;
      staying = old;
      agreement.shift((rank + distance) % size, (rank + size - distance) % size, this);
    }
    long[] records = new long[size];
    for (long at = here.address(); at < here.address() + here.size(); at += length(at)) {
      records[ALL.get(JAVA_INT_UNALIGNED, at + SOURCE)] = at + DATA;
    }
    return records;
  }

  private static long length(long record) {
    return DATA + (long) ALL.get(JAVA_INT_UNALIGNED, record + SIZE);
  }

  @Override
  public long bytes() {
    return leaving.size();
  }

  @Override
  public void write(long offset, long to, int bytes) {
    MemorySegment.copy(ALL, leaving.address() + offset, ALL, to, bytes);
  }

  @Override
  public void merge(long from, int bytes, boolean last) {
    here.append(from, bytes);
  }

  @Override
  public void replace(long from, long offset, int bytes) {
    throw new AssertionError("a shift only merges");
  }

  void free() {
    List.of(here, staying, leaving).forEach(NativeBytes::free);
  }
}
