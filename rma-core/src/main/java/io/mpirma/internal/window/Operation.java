package io.mpirma.internal.window;

/** What is done to a range of a window. */
public enum Operation {
  PUT,
  GET,
  ADD
}
