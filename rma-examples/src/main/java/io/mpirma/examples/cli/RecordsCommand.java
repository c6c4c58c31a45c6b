package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.MailboxSpeed;
import io.mpirma.examples.bench.RecordSpeed;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "records", description = "Time mailboxes, collectives of records, and codecs.")
final class RecordsCommand extends BenchmarkCommand {
  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    MailboxSpeed.run(bench);
    RecordSpeed.run(bench);
  }
}
