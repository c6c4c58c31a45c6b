/**
 * The life of a process in an MPI job: start-up, agreement on collectives, progress, closing and
 * exit. Not part of the API.
 */
package io.mpirma.internal.job;
