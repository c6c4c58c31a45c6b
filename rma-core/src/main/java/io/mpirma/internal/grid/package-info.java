/** A grid's blocks, patches, ghosts and files. Not part of the API. */
package io.mpirma.internal.grid;
