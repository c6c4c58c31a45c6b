package io.mpirma.examples.cli;

import io.mpirma.examples.bench.Bench;
import io.mpirma.examples.bench.Bindings;
import io.mpirma.examples.bench.DevicePingPong;
import io.mpirma.examples.bench.PingPong;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;

@Command(
    name = "pingpong",
    description = "Time a 4-byte message by window, ring and engine, beside C.")
final class PingPongCommand extends BenchmarkCommand {
  @Option(
      names = "--count",
      converter = Count.class,
      showDefaultValue = Visibility.NEVER,
      description = "Round trips. Default: 250000; 5000 over a network or with --device.")
  int count;

  @Option(names = "--device", description = "Send it from one device to the other.")
  boolean device;

  @Override
  void measure(Bench bench, Optional<Bindings> bindings) {
    if (device) {
      DevicePingPong.run(bench, count);
    } else {
      PingPong.run(bench, count);
    }
  }
}
