/**
 * Workarounds, one class for each fault, limited to the builds that have it. Not part of the API.
 */
package io.mpirma.internal.quirk;
