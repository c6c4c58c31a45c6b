/**
 * The state of a process in an MPI job: its runtime, groups, closing and exit. Not part of the API.
 */
package io.mpirma.internal.job;
