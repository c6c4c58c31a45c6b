package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.job.FailureChannel.Notice;
import io.mpirma.internal.progress.BrokenProtocol;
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

  // What is done, so that a step that ran out of heap is made again.
  private int toldWord = -1;
  private boolean resourcesRefuse;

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
    fail(failure.causeFor(self), how);
    passOn();
  }

  private void fail(int cause, String how) {
    if (!failure.hasHappened() && cause == self) {
      Log.say("rank " + self + " has failed: " + how);
    }
    failure.record(cause, Optional.empty());
  }

  /** This rank has got to its end. That matters only once a rank has failed. */
  synchronized void leave() {
    if (failure.hasHappened()) {
      someoneLeft = true;
      passOn();
    }
  }

  synchronized void poll() {
    if (!stopped) {
      channels.forEach(channel -> channel.poll(this::learn));
      if (BrokenProtocol.exists() && !failure.hasHappened()) {
        fail(self, BrokenProtocol.describe());
      }
      passOn();
    }
  }

  private void learn(Notice notice) {
    failure.record(notice.failed(), notice.signal());
    if (notice.someoneLeft()) {
      someoneLeft = true;
    }
  }

  private void passOn() {
    if (!failure.hasHappened()) {
      return;
    }
    Notice notice = new Notice(failure.rank(), failure.signal(), someoneLeft);
    if (!stopped && notice.word() != toldWord) {
      channels.forEach(channel -> channel.tell(notice));
      toldWord = notice.word();
    }
    if (!resourcesRefuse) {
      resources.inClosingOrder().forEach(Resource::fail);
      resourcesRefuse = true;
    }
  }

  synchronized void send(FailureChannel channel, Survey.Message message) {
    if (!stopped) {
      channel.send(message);
    }
  }

  boolean hasSomeoneLeft() {
    return someoneLeft;
  }

  /** Before MPI is finalized. */
  synchronized void stop() {
    stopped = true;
    channels.forEach(FailureChannel::flush);
  }
}
