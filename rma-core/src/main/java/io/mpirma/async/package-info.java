/**
 * Futures for window operations and tagged messages. Start with {@link
 * io.mpirma.async.ProgressEngine}.
 */
package io.mpirma.async;
