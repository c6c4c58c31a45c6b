/** Records as bytes. Not part of the API. */
package io.mpirma.internal.codec;
