/** Runs JUnit tests on the ranks of a real MPI job: see {@link io.mpirma.junit.MpiTest}. */
package io.mpirma.junit;
