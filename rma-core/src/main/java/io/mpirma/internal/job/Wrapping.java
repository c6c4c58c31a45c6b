package io.mpirma.internal.job;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Vote;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.quirk.ConcurrentAllocation;
import java.util.stream.LongStream;

/** Makes a group from a communicator of the program, on which no agreement runs yet. */
final class Wrapping {
  private final MpiRuntime runtime;
  private final long handle;
  private final Awaited wait;

  Wrapping(MpiRuntime runtime, long handle, String call) {
    this.runtime = runtime;
    this.handle = handle;
    this.wait = new Awaited(Comms.rank(handle), () -> "in " + call + " for its peers");
  }

  /** Collective. */
  Group makeGroup() {
    long _ = max(0); // All ranks come first, so that none holds the lock while it waits for hours.
    Group group =
        ConcurrentAllocation.inTurn(
            this::max,
            () ->
                runtime.blockingCalls.run(
                    handle,
                    () ->
                        connect(
                            Comms.withErrorsReturned(
                                handle, () -> new Group(runtime, handle, null))),
                    wait,
                    this::giveUp));
    runtime.end.coverChannels();
    return group;
  }

  /** Sees to it that its ranks hear of each other's failure. Listening takes a thread. */
  private Group connect(Group group) {
    long[] all =
        Comms.allGather(
            group.comm(),
            !Environment.hasThreads() ? -1 : runtime.notices.reachesAll(group.members) ? 0 : 1);
    if (LongStream.of(all).allMatch(it -> it >= 0) && LongStream.of(all).sum() > 0) {
      runtime.notices.add(new FailureChannel(group.comm(), runtime.rank, runtime.network()));
    }
    return group;
  }

  /** On an intercommunicator a vote gives the other side's result, so it takes two. */
  private long max(long word) {
    long result = vote(word);
    return Comms.isInter(handle) ? vote(Math.max(word, result)) : result;
  }

  private long vote(long word) {
    Vote vote = new Vote(handle, word);
    if (!runtime.waiter().await(vote::isDone, wait)) {
      throw giveUp();
    }
    return vote.result(0);
  }

  private RuntimeException giveUp() {
    runtime.failure().noteOutOfStep();
    return new CollectiveMismatchException(runtime.waiter().givesUp(wait));
  }
}
