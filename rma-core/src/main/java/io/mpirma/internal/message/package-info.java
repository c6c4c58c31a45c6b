/**
 * One layer of messages for each communicator, on which every structure is a handler. Not part of
 * the API.
 */
package io.mpirma.internal.message;
