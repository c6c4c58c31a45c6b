package io.mpirma.async;

/**
 * A message received into the caller's segment.
 *
 * @param source the rank that sent it
 * @param tag its tag
 * @param length the bytes written, from the start of the segment
 */
public record Receipt(int source, int tag, long length) {}
