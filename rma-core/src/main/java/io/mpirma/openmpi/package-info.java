/** Start-up and communicators from the Open MPI Java bindings. Needs their {@code mpi.jar}. */
package io.mpirma.openmpi;
