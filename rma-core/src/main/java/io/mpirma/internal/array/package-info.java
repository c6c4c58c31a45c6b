/** Words, batches, the map's slots and the lock's queue. Not part of the API. */
package io.mpirma.internal.array;
