/**
 * Messages that are handled by the rank that owns their data. Start with {@link
 * io.mpirma.mailbox.Mailbox}.
 */
package io.mpirma.mailbox;
