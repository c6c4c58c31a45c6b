package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.job.FailureChannel.Notice;
import io.mpirma.internal.progress.Failure;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** Tells the other ranks of a failure, and this rank's resources. Any thread may call it. */
final class FailureNotices {
  private final int self;
  private final Failure failure;
  private final OpenResources resources;

  /**
   * One for each set of ranks that the program has wrapped; in the order that all of them made
   * them.
   */
  private final List<FailureChannel> channels = new CopyOnWriteArrayList<>();

  private volatile boolean someoneLeft;
  private boolean stopped;

  FailureNotices(int self, Failure failure, OpenResources resources) {
    this.self = self;
    this.failure = failure;
    this.resources = resources;
  }

  List<FailureChannel> channels() {
    return channels;
  }

  boolean reachesAll(BitSet ranks) {
    return channels.stream().anyMatch(it -> ranks.stream().allMatch(it.ranks::get));
  }

  void add(FailureChannel channel) {
    channels.add(channel);
  }

  /** This rank has failed, unless another did first or MPI has ended. */
  synchronized void fail(String how) {
    if (stopped) {
      return;
    }
    poll();
    int cause = failure.causeFor(self);
    if (!failure.hasHappened() && cause == self) {
      Log.say("rank " + self + " has failed: " + how);
    }
    learn(new Notice(cause, Optional.empty(), false));
  }

  /** This rank has got to its end. That matters only once a rank has failed. */
  synchronized void leave() {
    if (failure.hasHappened()) {
      learn(new Notice(failure.rank(), failure.signal(), true));
    }
  }

  synchronized void poll() {
    if (!stopped) {
      channels.forEach(channel -> channel.poll(this::learn));
    }
  }

  private void learn(Notice notice) {
    boolean first = failure.record(notice.failed(), notice.signal());
    if (first || (notice.someoneLeft() && !someoneLeft)) {
      someoneLeft = notice.someoneLeft();
      if (!stopped) {
        channels.forEach(
            channel -> channel.tell(new Notice(failure.rank(), failure.signal(), someoneLeft)));
      }
    }
    if (first) {
      resources.inClosingOrder().forEach(Resource::fail);
    }
  }

  boolean hasSomeoneLeft() {
    return someoneLeft;
  }

  /** Before MPI is finalized. */
  synchronized void stop() {
    stopped = true;
  }
}
