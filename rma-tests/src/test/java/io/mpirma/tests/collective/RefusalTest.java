package io.mpirma.tests.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.RankException;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.tests.rig.Ranks;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A wrong argument on one rank throws on all, writes nothing, and leaves the communicator usable.
 */
class RefusalTest {
  @ParameterizedTest
  @ValueSource(ints = {3, 10_000})
  // One rank passes null, and the wrong array through such a cast.
  @SuppressWarnings({"unchecked", "NullArgumentForNonNullParameter"})
  void everyRankIsToldWhichIsAtFault(int length) {
    Ranks.run(
        3,
        world ->
            Links.onEach(
                world,
                comm -> {
                  boolean odd = comm.rank() == 1;
                  long[] values = new long[length];
                  Arrays.fill(values, comm.rank() + 1);
                  RmaElement<long[]> longs = RmaElement.INT64;
                  RmaElement<Object> unchecked = (RmaElement<Object>) (RmaElement<?>) longs;
                  Map<String, Runnable> calls = new LinkedHashMap<>();
                  calls.put(
                      "length 2, but rank 0 length " + length,
                      () -> comm.allReduce(longs, odd ? new long[2] : values, Reduction.SUM));
                  calls.put(
                      "reduction MAX, but rank 0 reduction SUM",
                      () -> comm.allReduce(longs, values, odd ? Reduction.MAX : Reduction.SUM));
                  calls.put(
                      "type UINT64, but rank 0 type INT64",
                      () -> comm.allGather(odd ? RmaElement.UINT64 : longs, values));
                  calls.put(
                      "type FLOAT64",
                      () -> {
                        if (odd) {
                          comm.allReduce(1.0, Reduction.SUM);
                        } else {
                          comm.allReduce(1, Reduction.SUM);
                        }
                      });
                  calls.put(
                      "root 2, but rank 0 root 0",
                      () -> comm.broadcast(longs, odd ? 2 : 0, values));
                  calls.put(
                      "root 1, but rank 0 root 0", () -> comm.gather(longs, odd ? 1 : 0, values));
                  calls.put(
                      "XOR, which is for integers",
                      () -> comm.allReduce(1.0, odd ? Reduction.XOR : Reduction.SUM));
                  calls.put("null", () -> comm.broadcast(longs, 0, odd ? null : values));
                  calls.put(
                      "an array that does not carry INT64",
                      () -> comm.broadcast(unchecked, 0, odd ? new int[length] : values));
                  calls.put(
                      "2 arrays; it needs one for each of the 3",
                      () -> comm.allToAll(longs, Collections.nCopies(odd ? 2 : 3, values)));
                  calls.forEach(
                      (cause, call) ->
                          assertThatIllegalArgumentException()
                              .isThrownBy(call::run)
                              .withMessageContaining("rank 1 passed " + cause));
                  assertThatThrownBy(() -> comm.broadcast(longs, odd ? -1 : 0, values))
                      .isInstanceOf(RankException.class)
                      .hasMessageContaining("rank 1 passed root -1");
                  assertThatThrownBy(() -> comm.gather(longs, 3, values))
                      .isInstanceOf(RankException.class);

                  assertThat(values).containsOnly(comm.rank() + 1);
                  comm.allReduce(longs, values, Reduction.SUM);
                  assertThat(values).containsOnly(6);
                }));
  }
}
