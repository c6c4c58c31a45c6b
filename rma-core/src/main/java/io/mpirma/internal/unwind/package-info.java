/** Tells from the stack that an exception is passing. Not part of the API. */
package io.mpirma.internal.unwind;
