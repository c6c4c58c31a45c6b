package io.mpirma.internal.collective;

/** The collectives of this library, as ranks name them to each other. */
public enum Collective {
  BARRIER("barrier()"),
  ALL_GATHER("allGather()"),
  ALL_GATHER_ARRAYS("allGather() of arrays"),
  GATHER("gather()"),
  ALL_TO_ALL("allToAll()"),
  ALL_TO_ALL_FLAT("allToAll() of flat arrays"),
  SCATTER("scatter()"),
  EXCLUSIVE_SCAN("exclusiveScan()"),
  REDUCE("reduce()"),
  ALL_REDUCE("allReduce()"),
  BROADCAST("broadcast()"),
  BROADCAST_VALUE("broadcast() by a codec"),
  GATHER_VALUES("gather() by a codec"),
  ALL_GATHER_VALUES("allGather() by a codec"),
  SCATTER_VALUES("scatter() by a codec"),
  ALL_REDUCE_VALUES("allReduce() by a codec"),
  SHUFFLE("shuffle()"),
  OPEN_MAILBOX("Mailbox.open()"),
  DRAIN("drain()"),
  CLOSE_MAILBOX("Mailbox.close()", "close"),
  DUPLICATE("duplicate()"),
  SPLIT("split()"),
  SPLIT_BY_HOST("splitByHost()"),
  CLOSE_COMMUNICATOR("Communicator.close()", "close"),
  CLOSE_MPI("Mpi.close()", "close"),
  ALLOCATE("Window.allocate()"),
  ALLOCATE_SHARED("Window.allocateShared()"),
  CLOSE_WINDOW("Window.close()", "close"),
  OPEN_RING("Ring.safe() or raw()"),
  CLOSE_RING("Ring.close()", "close"),
  START_ENGINE("ProgressEngine.start()"),
  QUIESCE("quiesce()"),
  CLOSE_ENGINE("ProgressEngine.close()", "close"),
  OPEN_ARRAY("GlobalArray.ofLong() or ofDouble()"),
  GATHER_ELEMENTS("gather()"),
  CLOSE_ARRAY("GlobalArray.close()", "close"),
  OPEN_MAP("GlobalLongMap.create()"),
  CLOSE_MAP("GlobalLongMap.close()", "close"),
  OPEN_BATCH("batch()"),
  CLOSE_BATCH("Batch.close()", "close"),
  OPEN_LOCK("GlobalLock.create()"),
  CLOSE_LOCK("GlobalLock.close()", "close"),
  OPEN_GRID("GlobalGrid's build()"),
  COPY_GRID("copyFrom()"),
  SAVE_GRID("save()"),
  LOAD_GRID("load()"),
  CLOSE_GRID("GlobalGrid.close()", "close"),
  OPEN_DEVICE("Device.open()"),
  CLOSE_DEVICE("Device.close()", "close"),
  ALLOCATE_ON_DEVICE("DeviceWindow.allocate()"),
  CLOSE_DEVICE_WINDOW("DeviceWindow.close()", "close");

  private static final int KIND_BITS = 8;

  private final String call;

  /** What it is called before the name of a resource. */
  private final String verb;

  Collective(String call) {
    this(call, call);
  }

  Collective(String call, String verb) {
    this.call = call;
    this.verb = verb;
  }

  /** One word for this collective on the {@code serial}th resource of a communicator, or on 0. */
  @SuppressWarnings("EnumOrdinal") // The word lives for one exchange between ranks of one job.
  public long word(long serial) {
    return serial << KIND_BITS | ordinal();
  }

  public static Collective of(long word) {
    return values()[(int) (word & ((1 << KIND_BITS) - 1))];
  }

  public static long serialOf(long word) {
    return word >>> KIND_BITS;
  }

  /** This collective on a resource of the given name. */
  public String on(String resource) {
    return verb + " of " + resource;
  }

  @Override
  public String toString() {
    return call;
  }
}
