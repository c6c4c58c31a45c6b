package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.FAULTS)
class DoctorTest {
  @Test
  void describesTheSetUpAndPassesItsSelfCheck() {
    assertThat(Job.of(2).example("doctor").assertSuccess().out())
        .containsPattern("library +/.*libmpi")
        .containsPattern("hosts +" + (Setup.spansHosts() || Setup.NAME.equals("mpich-tcp") ? 2 : 1))
        .contains("ABI", "MPI_THREAD_MULTIPLE", "memory model UNIFIED")
        .containsPattern(
            "workaround +" + (Setup.NAME.equals("hosts") ? "OMPI_MCA_osc=" : "UCX_ERROR_SIGNALS="))
        .contains("progress thread " + (Setup.isNetwork() ? "on" : "off"))
        .containsPattern(
            "allocate +path: direct" + (Setup.isNetwork() ? " to rank 0; MPI" : "[^t]"))
        .containsPattern("device +(none: rank|rank 1: .*; direct to ranks)")
        .contains("every pair is atomic", "passed: 12 types between all ranks");
  }
}
