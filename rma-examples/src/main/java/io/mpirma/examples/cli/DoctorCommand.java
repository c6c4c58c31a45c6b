package io.mpirma.examples.cli;

import io.mpirma.Mpi;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.doctor.Doctor;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(
    name = "doctor",
    description = "Describe this MPI, and check every type between all ranks.")
final class DoctorCommand extends MpiCommand {
  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    return Doctor.run(mpi);
  }
}
