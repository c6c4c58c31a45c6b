package io.mpirma.async;

/**
 * The completed tagged messages between this rank and one peer. Window operations do not count.
 *
 * @param messagesSent messages to the peer
 * @param bytesSent their bytes
 * @param messagesReceived messages from the peer
 * @param bytesReceived their bytes
 */
public record Traffic(
    long messagesSent, long bytesSent, long messagesReceived, long bytesReceived) {}
