/** Ordered, flow-controlled frames between any two ranks of a group. Not part of the API. */
package io.mpirma.internal.channel;
