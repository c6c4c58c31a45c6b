package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import com.esotericsoftware.kryo.Kryo;
import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.codec.Encoding;
import io.mpirma.internal.codec.Input;
import io.mpirma.internal.codec.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.NonNull;

/** Collectives of records beside those of bytes, and a codec beside Kryo. */
public final class RecordSpeed {
  private static final int FIELDS = 7;

  /** Public, for Kryo. */
  public record Particle(long id, double x, double y, double z, double u, double v, double w) {}

  /** Public, for Kryo. */
  public record Settings(String input, int steps, double tolerance, List<Particle> probes) {}

  private static final Codec<Particle> PARTICLES = Codec.of(Particle.class);

  private final Bench bench;
  private final Communicator world;

  private RecordSpeed(Bench bench) {
    this.bench = bench;
    this.world = bench.world();
  }

  public static void run(Bench bench) {
    bench
        .report()
        .table("records", "rival: the flat allToAll, packed by hand; as many bytes; Kryo 5");
    RecordSpeed speed = new RecordSpeed(bench);
    speed.shuffle(bench.quick() ? 1_000 : 1_000_000);
    speed.broadcast();
    speed.roundTrip("seven numbers", Particle.class, particle(1));
    List<Particle> probes = new ArrayList<>(List.of(particle(2), particle(3)));
    speed.roundTrip(
        "text and a list", Settings.class, new Settings("in/mesh.npy", 500, 1e-9, probes));
  }

  private static Particle particle(long id) {
    double x = (double) id;
    return new Particle(id * 0x9e3779b97f4a7c15L, x, x + 1, x + 2, x + 3, x + 4, x + 5);
  }

  private int owner(Particle particle) {
    return (int) Math.unsignedMultiplyHigh(particle.id(), world.size());
  }

  private void shuffle(int total) {
    int each = total / world.size();
    List<Particle> leaving =
        LongStream.range(0, each).mapToObj(i -> particle(i + (long) each * world.rank())).toList();
    double[] out = new double[FIELDS * each];
    double[] in = new double[FIELDS * total];
    Bench.check(
        world.shuffle(PARTICLES, leaving, this::owner).equals(shuffleByHand(leaving, out, in)),
        "shuffle");
    compare(
        "shuffle of " + total,
        bench.contest("shuffle"),
        () -> world.shuffle(PARTICLES, leaving, this::owner),
        () -> shuffleByHand(leaving, out, in));
  }

  /** Its two arrays are used again. */
  private List<Particle> shuffleByHand(List<Particle> leaving, double[] out, double[] in) {
    int[] counts = new int[world.size()];
    leaving.forEach(it -> counts[owner(it)] += FIELDS);
    int[] next = new int[counts.length];
    for (int rank = 1; rank < next.length; rank++) {
      next[rank] = next[rank - 1] + counts[rank - 1];
    }
    for (Particle it : leaving) {
      int at = (next[owner(it)] += FIELDS) - FIELDS;
      out[at] = Double.longBitsToDouble(it.id());
      out[at + 1] = it.x();
      out[at + 2] = it.y();
      out[at + 3] = it.z();
      out[at + 4] = it.u();
      out[at + 5] = it.v();
      out[at + 6] = it.w();
    }
    int end = IntStream.of(world.allToAll(RmaElement.FLOAT64, out, counts, in)).sum();
    List<Particle> here = new ArrayList<>(end / FIELDS);
    for (int at = 0; at < end; at += FIELDS) {
      long id = Double.doubleToRawLongBits(in[at]);
      here.add(
          new Particle(id, in[at + 1], in[at + 2], in[at + 3], in[at + 4], in[at + 5], in[at + 6]));
    }
    return here;
  }

  private void broadcast() {
    Particle own = world.rank() == 0 ? particle(1) : null;
    byte[] bytes = new byte[FIELDS * Long.BYTES];
    compare(
        "broadcast of 56 B",
        bench.contest("broadcast"),
        () -> Bench.check(world.broadcast(PARTICLES, 0, own).w() == 6, "broadcast"),
        () -> world.broadcast(RmaElement.INT8, 0, bytes));
  }

  /** Both use one buffer again and again. */
  private <T extends @NonNull Object> void roundTrip(String name, Class<T> type, T value) {
    Encoding encoding = Internals.format(Codec.of(type)).encoding();
    Output out = new Output(1024);
    Input in = new Input();
    Kryo kryo = new Kryo();
    List.of(Particle.class, Settings.class, ArrayList.class).forEach(kryo::register);
    byte[] buffer = new byte[1024];
    Object[] last = {value, value};
    try (var kryoOut = new com.esotericsoftware.kryo.io.Output(buffer);
        var kryoIn = new com.esotericsoftware.kryo.io.Input(buffer)) {
      compare(
          "round trip, " + name,
          bench.soloContest(name),
          () -> {
            out.end = 0;
            encoding.encode(out, value);
            last[0] = encoding.decode(in.of(out.bytes, out.end));
          },
          () -> {
            kryoOut.reset();
            kryo.writeObject(kryoOut, value);
            kryoIn.setPosition(0);
            last[1] = kryo.readObject(kryoIn, type);
          });
    }
    Bench.check(last[0].equals(value) && last[1].equals(value), "a round trip");
  }

  private void compare(String name, Bench.Contest contest, Runnable ours, Runnable rival) {
    Samples samples =
        contest.add("ours", repeat(ours)).add("rival", repeat(rival)).slowToCompile().run();
    bench
        .report()
        .row(name, 0)
        .set("ours ns", samples.nanos("ours"))
        .set("rival ns", samples.nanos("rival"))
        .set("time/rival", samples.ratio("ours", "rival"));
  }
}
