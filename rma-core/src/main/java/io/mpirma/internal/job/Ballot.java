package io.mpirma.internal.job;

import io.mpirma.internal.ffi.Vote;
import java.util.Arrays;
import java.util.List;

/**
 * What a rank knows when it gets to its end, or the outcome of all ranks' ballots.
 *
 * @param claim its claim on the job's status: a {@link Reason} above the status itself
 * @param failed whether a rank has failed
 * @param programFinalizes whether it is in the program's own call of {@code MPI_Finalize}
 * @param absent whether it exits without waiting for the outcome
 */
record Ballot(long claim, boolean failed, boolean programFinalizes, boolean absent) {
  /** Why a rank asks for a failing status. A later reason wins, and then the larger status. */
  enum Reason {
    FOLLOWS_A_FAILURE,
    SYSTEM_EXIT,
    DIED,
    SIGNAL
  }

  static final long NO_CLAIM = 0;

  @SuppressWarnings("EnumOrdinal") // The word lives for one exchange between ranks of one job.
  static long claim(Reason reason, int status) {
    return status == 0 ? NO_CLAIM : (long) reason.ordinal() << Byte.SIZE | status;
  }

  /** Once all of them are done. */
  Ballot with(List<Vote> votes) {
    long[] words = words();
    for (Vote vote : votes) {
      Arrays.setAll(words, i -> Math.max(words[i], vote.result(i)));
    }
    return new Ballot(words[0], words[1] != 0, words[2] != 0, words[3] != 0);
  }

  /** Collective. */
  Vote cast(long comm) {
    return new Vote(comm, words());
  }

  private long[] words() {
    return new long[] {claim, failed ? 1 : 0, programFinalizes ? 1 : 0, absent ? 1 : 0};
  }

  int status() {
    return status(claim);
  }

  static int status(long claim) {
    return (int) claim & 0xff;
  }
}
