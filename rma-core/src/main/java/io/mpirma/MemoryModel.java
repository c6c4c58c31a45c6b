package io.mpirma;

/** How a rank's own reads of a window relate to the operations of other ranks. */
public enum MemoryModel {
  /** There is one copy of the memory: local reads see completed operations. */
  UNIFIED,
  /** Local reads see a private copy, which {@link Window#sync} brings up to date. */
  SEPARATE
}
