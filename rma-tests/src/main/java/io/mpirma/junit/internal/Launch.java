package io.mpirma.junit.internal;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * How to start a job. A job is reused for an equal one.
 *
 * @param ranks how many the command starts
 * @param command the launcher and {@code java} with their options, up to the main class
 * @param environment changes to this process's
 * @param folder the working directory
 */
public record Launch(
    int ranks, List<String> command, Map<String, String> environment, Path folder) {}
