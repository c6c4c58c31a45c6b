package io.mpirma.internal.device;

import static io.mpirma.internal.device.OpenClErrors.check;
import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.DriverLibrary.Entry;

/**
 * The one in-order queue that all streams share: OpenCL leaves it undefined if one queue writes a
 * buffer that another is using, even at other offsets.
 *
 * <p>A stream is the address of {@link #STREAM_BYTES} zeroed bytes, which hold the event of its
 * pending command and then that event's status. One thread at a time uses a stream.
 */
final class OpenClQueue {
  static final int STREAM_BYTES = 2 * Long.BYTES;

  private static final long CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3;

  final long handle;

  private final Entry flush;
  private final Entry waitForEvents;
  private final Entry eventInfo;
  private final Entry releaseEvent;

  OpenClQueue(DriverLibrary library, long handle) {
    this.handle = handle;
    this.flush = library.entry("clFlush");
    this.waitForEvents = library.entry("clWaitForEvents");
    this.eventInfo = library.entry("clGetEventInfo");
    this.releaseEvent = library.entry("clReleaseEvent");
  }

  /** Starts a command that has five arguments between its queue and its wait list. */
  void start(long stream, Entry command, long a, long b, long c, long d, long e) {
    await(stream); // It has room for one event.
    long code = command.call(handle, a, b, c, d, e, 0, 0, stream);
    if ((int) code != 0) {
      ALL.set(JAVA_LONG, stream, 0); // A call that fails may leave anything there.
    }
    check(command, code);
    check(flush, flush.call(handle, 0, 0, 0, 0, 0));
  }

  /** AMD's driver reports a failed command in its event only; {@code clFinish} succeeds. */
  void await(long stream) {
    long event = ALL.get(JAVA_LONG, stream);
    if (event == 0) {
      return;
    }
    try {
      long waited = waitForEvents.call(1, stream, 0, 0, 0, 0);
      long statusAt = stream + Long.BYTES;
      check(
          eventInfo,
          eventInfo.call(event, CL_EVENT_COMMAND_EXECUTION_STATUS, Integer.BYTES, statusAt, 0, 0));
      int status = ALL.get(JAVA_INT, statusAt);
      if (status < 0) {
        throw new RmaException("an OpenCL copy failed with " + OpenClErrors.nameOf(status));
      }
      check(waitForEvents, waited);
    } finally {
      ALL.set(JAVA_LONG, stream, 0);
      long _ = releaseEvent.call(event, 0, 0, 0, 0, 0);
    }
  }
}
