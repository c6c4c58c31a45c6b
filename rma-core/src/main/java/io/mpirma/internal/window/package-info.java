/** Window storage: its allocation, its checks and its two access paths. Not part of the API. */
package io.mpirma.internal.window;
