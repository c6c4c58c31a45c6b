/** The drivers of devices, their memory, and staging. Not part of the API. */
package io.mpirma.internal.device;
