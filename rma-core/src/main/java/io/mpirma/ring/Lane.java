package io.mpirma.ring;

/**
 * One direction between two ranks. Its values are checked when a ring is made, so that every rank
 * learns of a bad one.
 *
 * @param source the rank that sends
 * @param destination the rank that receives, and holds the slots; it may be the source
 * @param depth the number of slots, 1 or more
 * @param capacity the largest payload in bytes, from 1 to 1 GiB
 */
public record Lane(int source, int destination, int depth, int capacity) {}
