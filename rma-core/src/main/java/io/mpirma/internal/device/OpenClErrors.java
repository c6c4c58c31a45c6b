package io.mpirma.internal.device;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import java.util.List;

/** Turns OpenCL's codes into exceptions with their names. */
final class OpenClErrors {
  /** From -1, and from -30. */
  private static final List<String> FAILURES =
      List.of(
          "DEVICE_NOT_FOUND",
          "DEVICE_NOT_AVAILABLE",
          "COMPILER_NOT_AVAILABLE",
          "MEM_OBJECT_ALLOCATION_FAILURE",
          "OUT_OF_RESOURCES",
          "OUT_OF_HOST_MEMORY",
          "PROFILING_INFO_NOT_AVAILABLE",
          "MEM_COPY_OVERLAP",
          "IMAGE_FORMAT_MISMATCH",
          "IMAGE_FORMAT_NOT_SUPPORTED",
          "BUILD_PROGRAM_FAILURE",
          "MAP_FAILURE",
          "MISALIGNED_SUB_BUFFER_OFFSET",
          "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST");

  private static final List<String> INVALID =
      List.of(
          "VALUE",
          "DEVICE_TYPE",
          "PLATFORM",
          "DEVICE",
          "CONTEXT",
          "QUEUE_PROPERTIES",
          "COMMAND_QUEUE",
          "HOST_PTR",
          "MEM_OBJECT");
  private static final int CL_INVALID_OPERATION = -59;
  private static final int CL_INVALID_BUFFER_SIZE = -61;

  private OpenClErrors() {}

  static void check(Entry function, long result) {
    if ((int) result != 0) {
      throw new RmaException(function.name() + " failed with " + nameOf((int) result));
    }
  }

  static String nameOf(int code) {
    if (code < 0 && -1 - code < FAILURES.size()) {
      return "CL_" + FAILURES.get(-1 - code);
    } else if (code <= -30 && -30 - code < INVALID.size()) {
      return "CL_INVALID_" + INVALID.get(-30 - code);
    }
    return switch (code) {
      case CL_INVALID_OPERATION -> "CL_INVALID_OPERATION";
      case CL_INVALID_BUFFER_SIZE -> "CL_INVALID_BUFFER_SIZE";
      default -> "OpenCL error " + code;
    };
  }
}
