/** Events for Java Flight Recorder, which need not be there. */
package io.mpirma.internal.trace;
