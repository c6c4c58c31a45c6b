package io.mpirma.examples.cli;

/** A command of the examples jar, with its options parsed. */
interface Subcommand {
  /** Returns the exit status. */
  int execute();
}
