/** Windows and buffers in GPU memory. Start with {@link io.mpirma.device.Device}. */
package io.mpirma.device;
