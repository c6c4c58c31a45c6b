/** How ranks agree on a collective, and move its data. Not part of the API. */
package io.mpirma.internal.collective;
