package io.mpirma.internal.ffi;

import static java.util.stream.Collectors.toUnmodifiableMap;

import java.util.Map;

/**
 * What {@code mpi.h} says, for each binary interface. A line gives a C expression and its value: a
 * number, or {@code &symbol} for an address in the library. A test compiles each line against the
 * header.
 */
public enum Abi {
  OPEN_MPI(
      "Open MPI",
      """
      sizeof(MPI_Comm) 8
      sizeof(MPI_Status) 24
      offsetof(MPI_Status,MPI_SOURCE) 0
      MPI_COMM_WORLD &ompi_mpi_comm_world
      MPI_COMM_SELF &ompi_mpi_comm_self
      MPI_COMM_NULL &ompi_mpi_comm_null
      MPI_INFO_NULL &ompi_mpi_info_null
      MPI_ERRORS_RETURN &ompi_mpi_errors_return
      MPI_SUM &ompi_mpi_op_sum
      MPI_MAX &ompi_mpi_op_max
      MPI_MIN &ompi_mpi_op_min
      MPI_PROD &ompi_mpi_op_prod
      MPI_BAND &ompi_mpi_op_band
      MPI_BOR &ompi_mpi_op_bor
      MPI_BXOR &ompi_mpi_op_bxor
      MPI_REPLACE &ompi_mpi_op_replace
      MPI_NO_OP &ompi_mpi_op_no_op
      MPI_BYTE &ompi_mpi_byte
      MPI_INT64_T &ompi_mpi_int64_t
      MPI_UINT8_T &ompi_mpi_uint8_t
      MPI_UINT16_T &ompi_mpi_uint16_t
      MPI_UINT32_T &ompi_mpi_uint32_t
      MPI_UINT64_T &ompi_mpi_uint64_t
      MPI_FLOAT &ompi_mpi_float
      MPI_DOUBLE &ompi_mpi_double
      MPI_STATUS_IGNORE 0
      MPI_ANY_SOURCE -1
      MPI_TAG_UB 0
      MPI_COMM_TYPE_SHARED 0
      MPI_MODE_NOCHECK 1
      MPI_THREAD_FUNNELED 1
      MPI_THREAD_SERIALIZED 2
      MPI_THREAD_MULTIPLE 3
      MPI_WIN_MODEL 11
      MPI_WIN_UNIFIED 0
      """),
  MPICH(
      "MPICH",
      """
      sizeof(MPI_Comm) 4
      sizeof(MPI_Status) 20
      offsetof(MPI_Status,MPI_SOURCE) 8
      MPI_COMM_WORLD 0x44000000
      MPI_COMM_SELF 0x44000001
      MPI_COMM_NULL 0x04000000
      MPI_INFO_NULL 0x1c000000
      MPI_ERRORS_RETURN 0x54000001
      MPI_SUM 0x58000003
      MPI_MAX 0x58000001
      MPI_MIN 0x58000002
      MPI_PROD 0x58000004
      MPI_BAND 0x58000006
      MPI_BOR 0x58000008
      MPI_BXOR 0x5800000a
      MPI_REPLACE 0x5800000d
      MPI_NO_OP 0x5800000e
      MPI_BYTE 0x4c00010d
      MPI_INT64_T 0x4c00083a
      MPI_UINT8_T 0x4c00013b
      MPI_UINT16_T 0x4c00023c
      MPI_UINT32_T 0x4c00043d
      MPI_UINT64_T 0x4c00083e
      MPI_FLOAT 0x4c00040a
      MPI_DOUBLE 0x4c00080b
      MPI_STATUS_IGNORE 1
      MPI_ANY_SOURCE -2
      MPI_TAG_UB 0x64400001
      MPI_COMM_TYPE_SHARED 1
      MPI_MODE_NOCHECK 1024
      MPI_THREAD_FUNNELED 1
      MPI_THREAD_SERIALIZED 2
      MPI_THREAD_MULTIPLE 3
      MPI_WIN_MODEL 0x66000009
      MPI_WIN_UNIFIED 2
      """),
  STANDARD(
      "MPI-5 standard",
      """
      sizeof(MPI_Comm) 8
      sizeof(MPI_Status) 32
      offsetof(MPI_Status,MPI_SOURCE) 0
      MPI_COMM_WORLD 0x101
      MPI_COMM_SELF 0x102
      MPI_COMM_NULL 0x100
      MPI_INFO_NULL 0x130
      MPI_ERRORS_RETURN 0x143
      MPI_SUM 0x21
      MPI_MAX 0x23
      MPI_MIN 0x22
      MPI_PROD 0x24
      MPI_BAND 0x28
      MPI_BOR 0x29
      MPI_BXOR 0x2a
      MPI_REPLACE 0x3c
      MPI_NO_OP 0x3d
      MPI_BYTE 0x247
      MPI_INT64_T 0x258
      MPI_UINT8_T 0x241
      MPI_UINT16_T 0x249
      MPI_UINT32_T 0x251
      MPI_UINT64_T 0x259
      MPI_FLOAT 0x210
      MPI_DOUBLE 0x214
      MPI_STATUS_IGNORE 0
      MPI_ANY_SOURCE -1
      MPI_TAG_UB 501
      MPI_COMM_TYPE_SHARED 221
      MPI_MODE_NOCHECK 1024
      MPI_THREAD_FUNNELED 1024
      MPI_THREAD_SERIALIZED 2048
      MPI_THREAD_MULTIPLE 4096
      MPI_WIN_MODEL 605
      MPI_WIN_UNIFIED 321
      """);

  private final String label;
  private final String lines;

  Abi(String label, String lines) {
    this.label = label;
    this.lines = lines;
  }

  public Map<String, String> table() {
    return lines
        .lines()
        .map(line -> line.split(" ", 2))
        .collect(toUnmodifiableMap(line -> line[0], line -> line[1]));
  }

  @Override
  public String toString() {
    return label;
  }
}
