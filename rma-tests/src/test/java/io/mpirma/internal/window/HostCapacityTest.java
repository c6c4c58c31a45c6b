package io.mpirma.internal.window;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The control groups of a batch job, laid out as files. */
class HostCapacityTest {
  @TempDir Path root;

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text);
  }

  @Test
  void aLimitOnAnAncestorCountsLessWhatCannotBeReclaimed() throws IOException {
    write("job/task/memory.max", "max\n");
    write("job/memory.max", "1000\n");
    write("job/memory.stat", "anon 100\nfile 700\nshmem 20\nanon_thp 0\n");
    assertThat(HostCapacity.limits(root, List.of("0::/job/task")))
        .map(HostCapacity.Limit::free)
        .containsExactly(880L);
  }

  @Test
  void versionOneIsReadToo() throws IOException {
    write("memory/memory.limit_in_bytes", "9223372036854771712\n");
    write("memory/job/memory.limit_in_bytes", "1000\n");
    write("memory/job/memory.stat", "rss 1\nshmem 2\ntotal_rss 100\ntotal_shmem 20\n");
    assertThat(HostCapacity.limits(root, List.of("5:cpu:/other", "4:memory:/job")))
        .map(HostCapacity.Limit::free)
        .containsExactly(880L);
  }
}
