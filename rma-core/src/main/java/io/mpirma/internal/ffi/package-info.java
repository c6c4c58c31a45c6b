/**
 * Library lookup, the ABI tables and every downcall. Handles and pointers travel as {@code long},
 * so that a call allocates nothing. Not part of the API.
 */
package io.mpirma.internal.ffi;
