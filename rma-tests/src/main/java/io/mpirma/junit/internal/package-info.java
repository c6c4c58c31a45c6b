/** Starts jobs, keeps them between tests, and runs a task on their ranks. Not API. */
package io.mpirma.junit.internal;
