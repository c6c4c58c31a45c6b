/** Arrays, a map and a lock that span the ranks of a communicator. */
package io.mpirma.global;
