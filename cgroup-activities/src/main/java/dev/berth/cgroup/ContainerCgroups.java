package dev.berth.cgroup;

import static java.util.stream.Collectors.joining;

import dev.berth.ledger.Edits;
import dev.berth.linux.Child;
import dev.berth.linux.Device;
import dev.berth.linux.Pidfd;
import dev.berth.linux.Poll;
import dev.berth.model.Signals;
import dev.berth.model.Spec;
import dev.berth.step.ProcessTree;
import dev.berth.step.ProcessTree.Part;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** One container's tree: {@code ROOT/c-ID/job}, {@code supervisor} and {@code helpers/N}. */
public final class ContainerCgroups implements ProcessTree {
  /** Joins each cgroup named before "--", and leaves the arguments after it. */
  private static final String JOIN =
      "while [ \"$1\" != -- ]; do echo 0 >\"$1\" || exit 125; shift; done; shift; ";

  private static final String BECOME = "exec \"$@\"";

  /** A process that has just died may take a moment to leave every hierarchy. */
  private static final Duration SETTLING = Duration.ofMillis(50);

  private static final Duration FREEZING = Duration.ofMillis(20);
  private static final int SIGNALS_PER_BATCH = 256;

  private final Cgroups cgroups;
  private final Hierarchy tracker;
  private final String id;
  private final Layout layout;

  ContainerCgroups(Cgroups cgroups, String id, Layout layout) {
    this.layout = layout;
    this.cgroups = cgroups;
    this.id = id;
    tracker = cgroups.tracker();
  }

  @Override
  public Child.Result runHelper(List<String> command, Map<String, String> variables)
      throws IOException, InterruptedException {
    String name = cgroups.helpers().open(id);
    Function<Hierarchy, Cgroup> own = hierarchy -> leaf(hierarchy, Part.HELPERS).child(name);
    try {
      return Child.run(joining(own, BECOME, command), variables);
    } finally {
      try {
        kill(own.apply(tracker));
        for (Hierarchy hierarchy : cgroups.joinedBySupervisors()) {
          own.apply(hierarchy).remove();
        }
      } finally {
        closeHelper(name);
      }
    }
  }

  /**
   * A helper that comes after a destroy has made the container's cgroup again, and must take it
   * along.
   */
  private void closeHelper(String name) {
    synchronized (cgroups.helpers().lock(id)) {
      cgroups.helpers().close(id, name);
      if (!cgroups.helpers().anyOpen(id) && !job(tracker).exists()) {
        for (Hierarchy hierarchy : cgroups.joinedBySupervisors()) {
          leaf(hierarchy, Part.HELPERS).removeIfBare();
          hierarchy.container(id).removeIfBare();
        }
      }
    }
  }

  @Override
  public Child.Result runSupervisor(
      String script, List<String> arguments, Map<String, String> variables)
      throws IOException, InterruptedException {
    return Child.run(
        joining(hierarchy -> leaf(hierarchy, Part.SUPERVISOR), script, arguments), variables);
  }

  @Override
  public List<String> joiningJob(List<String> command) {
    return joining(
        holdersOfJob().stream().map(hierarchy -> entrance(hierarchy, entered(hierarchy))).toList(),
        "echo "
            + cgroups.oomRankOf(id).adjustment
            + " 2>/dev/null >/proc/self/oom_score_adj; "
            + BECOME,
        command);
  }

  @Override
  public void limitJob(Spec spec) throws IOException {
    limits().apply(spec);
  }

  @Override
  public boolean isEmpty(Part part) throws IOException {
    return tracker.dialect.isEmpty(leaf(tracker, part));
  }

  @Override
  public Set<Integer> threads(Part part) throws IOException {
    return leaf(tracker, part).members(tracker.dialect.threadsFile());
  }

  @Override
  public int strayHelpers() throws IOException {
    int threads = 0;
    synchronized (cgroups.helpers().lock(id)) {
      for (Cgroup leaf : leaf(tracker, Part.HELPERS).children()) {
        if (!cgroups.helpers().isOpen(id, leaf.path().getFileName().toString())) {
          threads += leaf.members(tracker.dialect.threadsFile()).size();
        }
      }
    }
    return threads;
  }

  @Override
  public Set<Integer> jobProcesses() throws IOException {
    return job(tracker).members("cgroup.procs");
  }

  @Override
  public Optional<Pidfd> openJobProcess(int pid) throws IOException {
    Optional<Pidfd> process = Pidfd.open(pid);
    if (process.isPresent() && !jobProcesses().contains(pid)) {
      process.get().close();
      return Optional.empty();
    }
    return process;
  }

  @Override
  public void signal(Part part, int signal, IntPredicate selected) throws IOException {
    signal(leaf(tracker, part), signal, selected);
  }

  @Override
  public Closeable freezeJob() throws IOException, InterruptedException {
    Hierarchy freezer = tracker.isUnified() ? tracker : cgroups.with("freezer").orElse(tracker);
    try {
      freezer.dialect.freeze(job(freezer), true);
      // A job with a thread in disk sleep never finishes freezing.
      Poll.until(FREEZING, () -> freezer.dialect.isFrozen(job(freezer)));
      return this::thaw;
    } catch (IOException | InterruptedException e) {
      thaw();
      throw e;
    }
  }

  @Override
  public void kill(Part part) throws IOException {
    kill(leaf(tracker, part));
    if (part == Part.JOB) {
      thaw();
    }
  }

  @Override
  public List<Edits.Bind> jobView() {
    return cgroups.all().stream()
        .filter(hierarchy ->
            hierarchy.isUnified()
                || Stream.of("cpu", "cpuacct", "memory", "pids", "cpuset").anyMatch(hierarchy::has))
        .filter(hierarchy -> hierarchy.mount.path().startsWith("/sys/fs/cgroup"))
        .flatMap(this::viewIn)
        .toList();
  }

  /**
   * Only a pinned job has a v1 cpuset, but a JVM heeds no limit at all unless it finds a mount of
   * that controller. Other jobs get one file of it, with the node's CPUs.
   */
  private Stream<Edits.Bind> viewIn(Hierarchy hierarchy) {
    Path inside = hierarchy.mount.path();
    if (job(hierarchy).exists()) {
      return Stream.of(Edits.Bind.readOnly(job(hierarchy).path(), inside));
    }
    return Stream.of("cpuset.cpus")
        .filter(hierarchy.root::has)
        .map(
            file -> Edits.Bind.readOnly(hierarchy.root.path().resolve(file), inside.resolve(file)));
  }

  public JobLimits limits() {
    return new JobLimits(cgroups, this);
  }

  /** The job's own cgroup in version 2, where the machine has that. */
  public Optional<Path> unifiedJob() {
    return Optional.of(tracker)
        .filter(Hierarchy::isUnified)
        .map(hierarchy -> job(hierarchy).path());
  }

  Cgroup job(Hierarchy hierarchy) {
    return leaf(hierarchy, Part.JOB);
  }

  Cgroup limited(Hierarchy hierarchy) {
    return hierarchy.root.child(layout.limited());
  }

  boolean isMember() {
    return layout.isMember();
  }

  Cgroup entered(Hierarchy hierarchy) {
    return hierarchy.root.child(layout.entered());
  }

  /**
   * The processes that Berth itself keeps under the limits: an init, and a member's seat and check.
   */
  int ownProcesses() {
    return layout.isMember() || layout.isSeat() ? 4 : 1;
  }

  /** Makes the job's leaf, which can open the standard devices and these. */
  public void create(List<Device> devices) throws IOException {
    for (Hierarchy hierarchy : holdersOfJob()) {
      hierarchy.createJob(entered(hierarchy), List.of());
    }
    limits().allowDevices(devices);
  }

  /**
   * Keeps the tree from being removed, and so its container from being gone, until it is closed.
   */
  public Closeable keep() {
    String name = cgroups.helpers().open(id);
    return () -> cgroups.helpers().close(id, name);
  }

  public boolean exists() {
    return cgroups.all().stream().flatMap(this::tops).anyMatch(Cgroup::exists);
  }

  /** Removes the whole tree, or throws if something in it does not end in a moment. */
  public void removeOrFail() throws IOException, InterruptedException {
    if (!isEmpty(Part.JOB)) {
      throw new IOException("the job's cgroup still holds processes");
    }
    if (layout.isMember() && cgroups.ofClaimOn(id).filter(ContainerCgroups::isSeated).isPresent()) {
      throw new IOException("its claim is still being cleaned up");
    }
    if (!Poll.until(SETTLING, () -> remove().isEmpty())) {
      throw new IOException("still busy: " + remove());
    }
  }

  /** Removes the whole tree from every hierarchy, whoever made its parts. Returns what is busy. */
  private List<Path> remove() throws IOException {
    synchronized (cgroups.helpers().lock(id)) {
      if (cgroups.helpers().anyOpen(id)) {
        return List.of(leaf(tracker, Part.HELPERS).path());
      }
      kill(Part.HELPERS);
      if (layout.isMember()) {
        kill(tracker.root.child(Layout.seatSupervisors(id)));
      }
      List<Path> busy = new ArrayList<>();
      for (Hierarchy hierarchy : cgroups.all()) {
        // The known leaves by name: listing a cgroup costs more than removing it.
        Arrays.stream(Part.values()).forEach(part -> leaf(hierarchy, part).removeIfBare());
        for (Cgroup top : tops(hierarchy).toList()) {
          if (!top.remove()) {
            busy.add(top.path());
          }
        }
      }
      return List.copyOf(busy);
    }
  }

  /** The cgroups that hold all of the container's in a hierarchy. */
  private Stream<Cgroup> tops(Hierarchy hierarchy) {
    return Stream.concat(Stream.of(hierarchy.container(id)), seat(hierarchy));
  }

  /** A claim's cgroups inside its member's. Those of its helpers are outside. */
  private Stream<Cgroup> seat(Hierarchy hierarchy) {
    return layout.isSeat()
        ? Stream.of(leaf(hierarchy, Part.SUPERVISOR), job(hierarchy))
        : Stream.empty();
  }

  private boolean isSeated() {
    return cgroups.all().stream().flatMap(this::seat).anyMatch(Cgroup::exists);
  }

  private Cgroup leaf(Hierarchy hierarchy, Part part) {
    return switch (part) {
      case JOB -> hierarchy.root.child(layout.job());
      case SUPERVISOR -> hierarchy.root.child(layout.supervisor());
      case HELPERS -> hierarchy.container(id).child("helpers");
    };
  }

  /** Those that every job joins, and any other in which a step has made the job's leaf. */
  private List<Hierarchy> holdersOfJob() {
    List<Hierarchy> required = cgroups.joinedByJobs();
    return cgroups.all().stream()
        .filter(hierarchy -> required.contains(hierarchy) || limited(hierarchy).exists())
        .toList();
  }

  private List<String> joining(
      Function<Hierarchy, Cgroup> leaf, String script, List<String> arguments) throws IOException {
    List<String> entrances = new ArrayList<>();
    for (Hierarchy hierarchy : cgroups.joinedBySupervisors()) {
      entrances.add(entrance(hierarchy, hierarchy.create(leaf.apply(hierarchy))));
    }
    return joining(entrances, script, arguments);
  }

  private static List<String> joining(
      List<String> entrances, String script, List<String> arguments) {
    return Stream.of(
            List.of("/bin/sh", "-c", JOIN + script, "berth"), entrances, List.of("--"), arguments)
        .flatMap(List::stream)
        .toList();
  }

  private static String entrance(Hierarchy hierarchy, Cgroup leaf) {
    return leaf.path().resolve(hierarchy.dialect.entrance()).toString();
  }

  private void kill(Cgroup leaf) throws IOException {
    if (!tracker.dialect.isEmpty(leaf) && !tracker.dialect.killAtOnce(leaf)) {
      signal(leaf, Signals.KILL, pid -> true);
    }
  }

  /** A process that is paused in a v1 freezer acts on no signal until it is thawed. */
  private void thaw() throws IOException {
    for (Hierarchy hierarchy : cgroups.all()) {
      for (Cgroup top : hierarchy.has("freezer") ? tops(hierarchy).toList() : List.<Cgroup>of()) {
        for (Cgroup cgroup : top.subtree()) {
          hierarchy.dialect.freeze(cgroup, false);
        }
      }
    }
  }

  /** A pid that is still listed after its pidfd was opened has not been reused. */
  private static void signal(Cgroup leaf, int signal, IntPredicate selected) throws IOException {
    Iterator<Integer> pids =
        leaf.members("cgroup.procs").stream().filter(selected::test).iterator();

    while (pids.hasNext()) {
      Map<Integer, Pidfd> batch = new HashMap<>();
      try {
        while (pids.hasNext() && batch.size() < SIGNALS_PER_BATCH) {
          int pid = pids.next();
          Pidfd.open(pid).ifPresent(process -> batch.put(pid, process));
        }
        for (int member : leaf.members("cgroup.procs")) {
          Pidfd process = batch.get(member);
          if (process != null) {
            process.signal(signal);
          }
        }
      } finally {
        batch.values().forEach(Pidfd::close);
      }
    }
  }
}
