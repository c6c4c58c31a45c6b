package io.mpirma.internal.window;

import io.mpirma.internal.ffi.Win;
import io.mpirma.internal.job.Group;

/**
 * A window that every rank has allocated and zeroed.
 *
 * @param group the ranks
 * @param win MPI's window
 * @param cell the element
 * @param lengths each rank's length in elements
 * @param unified whether the memory model is unified on every rank
 * @param networked whether operations may cross a network
 * @param polled whether this process must poll the network for its peers
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and read on the hot path.
record Region(
    Group group,
    Win win,
    Cell cell,
    long[] lengths,
    boolean unified,
    boolean networked,
    boolean polled) {}
