/** How the upper packages reach behind the public types. Not part of the API. */
package io.mpirma.internal.bridge;
