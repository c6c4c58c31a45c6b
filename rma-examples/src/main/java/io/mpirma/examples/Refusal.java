package io.mpirma.examples;

/** A request that cannot be served. Every rank throws it, and rank 0 prints it. */
public final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Refusal(String message) {
    super(message);
  }
}
