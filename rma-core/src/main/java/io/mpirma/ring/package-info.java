/** A fixed-slot message transport on windows. Start with {@link io.mpirma.ring.Ring}. */
package io.mpirma.ring;
