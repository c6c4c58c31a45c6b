package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.invoke.MethodHandles;
import java.util.List;

/** MPI's calls that start, describe and end the library. */
public final class Environment {
  /** Follows a rank's name in a message. */
  public static final String LACKS_THREADS =
      " runs MPI below MPI_THREAD_MULTIPLE; start it with Mpi.init(), or with"
          + " MPI.InitThread(args, MPI.THREAD_MULTIPLE)";

  private static final String MULTIPLE = "MPI_THREAD_MULTIPLE";

  private static final Downcall INIT_THREAD = new Downcall("MPI_Init_thread", 4);
  private static final Downcall INITIALIZED = new Downcall("MPI_Initialized", 1);
  private static final Downcall FINALIZE = new Downcall("MPI_Finalize", 0);
  private static final Downcall FINALIZED = new Downcall("MPI_Finalized", 1);
  private static final Downcall QUERY_THREAD = new Downcall("MPI_Query_thread", 1);
  private static final Downcall PROCESSOR_NAME = new Downcall("MPI_Get_processor_name", 2);
  private static final Downcall CREATE_KEYVAL = new Downcall("MPI_Comm_create_keyval", 4);
  private static final Downcall SET_ATTR = new Downcall("MPI_Comm_set_attr", 3);
  private static final Downcall DELETE_ATTR = new Downcall("MPI_Comm_delete_attr", 2);
  private static final Downcall IS_THREAD_MAIN = new Downcall("MPI_Is_thread_main", 1);
  private static final Downcall REDUCE_LOCAL = new Downcall("MPI_Reduce_local", 5);

  private static volatile Runnable finalizing = () -> {};

  private static volatile int finalizingKey;

  private Environment() {}

  public static void init() {
    INIT_THREAD.intResult(0, 0, Handles.constant(MULTIPLE));
  }

  public static void finish() {
    FINALIZE.call();
  }

  public static boolean isInitialized() {
    return INITIALIZED.intResult() != 0;
  }

  public static boolean isFinalized() {
    return FINALIZED.intResult() != 0;
  }

  public static String threadLevel() {
    int provided = QUERY_THREAD.intResult();
    for (String level : List.of(MULTIPLE, "MPI_THREAD_SERIALIZED", "MPI_THREAD_FUNNELED")) {
      if (provided == Handles.constant(level)) {
        return level;
      }
    }
    return "MPI_THREAD_SINGLE";
  }

  public static boolean hasThreads() {
    return threadLevel().equals(MULTIPLE);
  }

  public static boolean wasStartedByThisThread() {
    return IS_THREAD_MAIN.intResult() != 0;
  }

  public static String hostName() {
    return PROCESSOR_NAME.textResult();
  }

  /** Adds {@code count} elements at {@code from} to those at {@code to}, with MPI's own sum. */
  public static void sumLocally(long from, long to, int count, long datatype) {
    REDUCE_LOCAL.call(from, to, count, datatype, Op.SUM.handle);
  }

  /**
   * Runs {@code action} at the start of {@code MPI_Finalize}, whoever calls it: the standard has
   * the attributes of {@code MPI_COMM_SELF} deleted first, while MPI still works.
   */
  public static void onFinalize(Runnable action) {
    finalizing = action;
    long copy = Downcall.upcall(MethodHandles.lookup(), "copyNothing", 6).address();
    long delete = Downcall.upcall(MethodHandles.lookup(), "deleted", 4).address();
    long key = Memory.allocate(Integer.BYTES);
    try {
      CREATE_KEYVAL.call(copy, delete, key, 0);
      finalizingKey = Memory.ALL.get(JAVA_INT, key);
      SET_ATTR.call(Handles.SELF, finalizingKey, 0);
    } finally {
      Memory.free(key);
    }
  }

  /** Undoes {@link #onFinalize}, so that MPI can be finalized when the JVM has gone. */
  public static void finalizeWithoutJava() {
    finalizing = () -> {};
    DELETE_ATTR.call(Handles.SELF, finalizingKey);
  }

  @SuppressWarnings("unused") // MPI calls it.
  private static int copyNothing(long comm, long key, long extra, long in, long out, long flag) {
    Memory.ALL.set(JAVA_INT, flag, 0);
    return 0;
  }

  @SuppressWarnings("unused") // MPI calls it.
  private static int deleted(long comm, long key, long value, long extra) {
    finalizing.run();
    return 0;
  }
}
