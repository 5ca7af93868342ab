package dev.berth.testing;

import dev.berth.model.Outcome.Reason;

/** Careless jobs. Run them only on a {@link SmallHost}. None of them ends by itself. */
public enum Greedy {
  MANY_SMALL_PROCESSES(
      Reason.OUT_OF_MEMORY,
      "for i in $(seq 100); do perl -e 'vec($x, 50e6, 8) = 1; sleep 600' & done; wait"),
  ONE_LARGE_PROCESS(Reason.OUT_OF_MEMORY, "perl -e 'push @x, q(x) x 1e7 while 1'"),
  SHARED_MEMORY(Reason.OUT_OF_MEMORY, "cat /dev/zero >/dev/shm/x"),
  FORK_STORM(
      Reason.OUT_OF_PIDS,
      "perl -e '$p = fork, defined $p ? $p || sleep 600 : select(undef, undef, undef, 0.01) while 1'"),
  ONE_LARGE_FILE(Reason.OUT_OF_DISK, "dd if=/dev/zero of=$TMPDIR/x bs=1M"),
  ALL_AT_ONCE(Reason.OUT_OF_DISK, "fallocate -l 10G $TMPDIR/x"),
  DELETED_FILE(Reason.OUT_OF_DISK, "exec 3>$TMPDIR/x; rm $TMPDIR/x; cat /dev/zero >&3"),
  EMPTY_FILES(Reason.OUT_OF_DISK, "cd $TMPDIR; perl -e '1 while open F, q(>), ++$n'");

  public final Reason end;
  public final String script;

  Greedy(Reason end, String script) {
    this.end = end;
    this.script = script + "; sleep 600";
  }
}
