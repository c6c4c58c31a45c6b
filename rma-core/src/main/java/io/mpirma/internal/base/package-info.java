/** What every layer shares: failures, settings and ways to wait. Not part of the API. */
package io.mpirma.internal.base;
