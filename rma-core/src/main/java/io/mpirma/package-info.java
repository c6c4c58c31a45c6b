/**
 * Typed one-sided MPI windows. Start with {@link io.mpirma.Mpi#init()} and {@link
 * io.mpirma.Window}. No argument may be null. The {@code io.mpirma.internal} packages are not part
 * of the API.
 */
package io.mpirma;
