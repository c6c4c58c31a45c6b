package io.mpirma.internal.message;

/** Which way a message's data goes, and whether its sender hears back. */
public enum Flow {
  /** To the target, which does not reply. */
  ONE_WAY,
  /** To the target, which replies when it has handled the last piece. */
  PUT,
  /** From the target. */
  GET,
  /** To the target, and as many bytes back. */
  BOTH_WAYS;

  boolean sendsData() {
    return this != GET;
  }

  boolean bringsData() {
    return this == GET || this == BOTH_WAYS;
  }
}
