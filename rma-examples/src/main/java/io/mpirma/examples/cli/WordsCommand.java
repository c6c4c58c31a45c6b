package io.mpirma.examples.cli;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.WordCount;
import io.mpirma.examples.bench.Bindings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "words", description = "Count the words of text files, by a mailbox.")
final class WordsCommand extends MpiCommand {
  private static final int GENERATED_WORDS = 200_000;

  @Parameters(paramLabel = "FILE", description = "Text in UTF-8. Without any, text is generated.")
  List<Path> files = List.of();

  @Override
  boolean run(Mpi mpi, Optional<Bindings> bindings) {
    Communicator world = mpi.world();
    List<MemorySegment> texts = new ArrayList<>();
    String fault = "";
    for (Path file : files) {
      try (FileChannel channel = FileChannel.open(file)) {
        if (!Files.isRegularFile(file)) {
          throw new IOException("it is no plain file");
        }
        texts.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.ofAuto()));
      } catch (IOException e) {
        fault = "cannot read " + file + ": " + e;
      }
    }
    fault = world.allReduce(Codec.of(String.class), fault, (a, b) -> a.isEmpty() ? b : a);
    if (!fault.isEmpty()) {
      throw new Refusal(fault);
    } else if (files.isEmpty()) {
      String text = String.join(" ", WordCount.generate(GENERATED_WORDS));
      texts.add(MemorySegment.ofArray(text.getBytes(StandardCharsets.UTF_8)));
    }
    try {
      return WordCount.run(world, texts);
    } catch (CharacterCodingException e) {
      throw new UncheckedIOException("one of " + files + " is not UTF-8; save it as that", e);
    }
  }
}
