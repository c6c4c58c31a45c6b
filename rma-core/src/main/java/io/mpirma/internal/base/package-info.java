/** Settings and logging. Not part of the API. */
package io.mpirma.internal.base;
