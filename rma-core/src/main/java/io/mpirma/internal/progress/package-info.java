/** The progress pass, the background thread, and the one way to wait. Not part of the API. */
package io.mpirma.internal.progress;
