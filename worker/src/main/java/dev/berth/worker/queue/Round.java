package dev.berth.worker.queue;

import static com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.berth.model.GpuCount;
import dev.berth.model.Json;
import dev.berth.model.NodeStatus;
import dev.berth.model.Resources;
import dev.berth.model.Spec;
import dev.berth.scheduler.ClusterPlan;
import dev.berth.scheduler.Holder;
import dev.berth.scheduler.Inventory;
import dev.berth.scheduler.Policy;
import dev.berth.scheduler.Request;
import dev.berth.scheduler.Scheduler;
import dev.berth.scheduler.Where;
import dev.berth.worker.fleet.Fits;
import dev.berth.worker.schedule.Requests;
import dev.berth.worker.schedule.Stock;
import dev.berth.workflow.ClusterQueue.Ticket;
import dev.berth.workflow.QueueState;
import dev.berth.workflow.QueueState.KnownNode;
import dev.berth.workflow.QueueState.Lease;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Describes the queue's state in the scheduler's terms, and plans once. */
final class Round {
  /** What is the same for all jobs of one shape, of which a long queue has few. */
  record Shape(Users.Owned owned, Resources asks, Set<String> able) {}

  /**
   * A node refuses a job when its last report was out of date. The job keeps its claim on the node
   * through the short pause that follows, but not through the long ones after many refusals.
   */
  private static final Duration SHORT_PAUSE = Duration.ofSeconds(2);

  final Instant time;
  final QueueState state;
  final ClusterPlan plan;

  private final Users users;
  private final Map<String, Integer> userNumbers = new HashMap<>();
  private final Map<Spec, Shape> shapes = new HashMap<>();
  private final Map<String, Set<String>> reserved = new HashMap<>();

  Round(Instant time, QueueState state, Users users) {
    this.time = time;
    this.state = state;
    this.users = users;
    state
        .kept()
        .forEach((node, kept) ->
            kept.places()
                .forEach(place ->
                    reserved.computeIfAbsent(place.ticket().id(), _ -> new HashSet<>()).add(node)));
    Map<String, Inventory> nodes = new HashMap<>();
    state.nodes().forEach((name, node) -> nodes.put(name, inventory(name, node)));
    List<Request> requests =
        state.tickets().values().stream()
            .sorted(comparing(Ticket::since).thenComparing(Round::idInOrder))
            .map(this::request)
            .toList();
    plan = Scheduler.plan(time, requests, nodes, Policy.usual(users.sharesAcrossUsers()));
  }

  Shape shapeOf(Ticket ticket) {
    return shapes.computeIfAbsent(
        ticket.job().toBuilder().name(null).afterAny(List.of()).build(),
        job -> {
          List<NodeStatus> able =
              state.nodes().values().stream()
                  .map(node -> node.report().status())
                  .filter(node -> Fits.never(job, node).isEmpty())
                  .toList();
          return new Shape(
              users.own(job),
              able.stream()
                  .map(node -> Fits.asked(job, node))
                  .reduce(Resources.askedBy(job, 1), Resources::atLeast),
              able.stream().map(NodeStatus::name).collect(toSet()));
        });
  }

  /** An array's tasks are all of one age, and task 9 comes before task 10. */
  private static String idInOrder(Ticket ticket) {
    return (char) ticket.id().length() + ticket.id();
  }

  private Request request(Ticket ticket) {
    Shape shape = shapeOf(ticket);
    Set<String> among = shape.able;
    Set<String> full = pausedBeyond(ticket, time);
    if (!ticket.barred().isEmpty() || !full.isEmpty()) {
      among = new HashSet<>(among);
      among.removeAll(ticket.barred());
      among.removeAll(pausedBeyond(ticket, time.plus(SHORT_PAUSE)));
    }
    Request request =
        Requests.of(ticket.id(), numberOf(shape.owned.user()), shape.owned.job(), shape.asks)
            .withUserGpus(shape.owned.mostGpus())
            .on(
                new Where(
                    ticket.nodes(),
                    among,
                    GpuCount.ALL.equals(ticket.job().gpus()),
                    reserved.getOrDefault(ticket.id(), Set.of()),
                    full));
    return ticket.blockedBy().map(request::blockedBy).orElse(request);
  }

  private static Set<String> pausedBeyond(Ticket ticket, Instant time) {
    return ticket.pauses().entrySet().stream()
        .filter(pause -> pause.getValue().isAfter(time))
        .map(Map.Entry::getKey)
        .collect(toSet());
  }

  /** The node's last report, less the jobs that have ended since, and with those on their way. */
  private Inventory inventory(String name, KnownNode node) {
    Stock stock = stockOf(node);
    Inventory reported = stock.inventory();
    Resources free = reported.free();
    List<Holder> holders = new ArrayList<>();
    for (Holder holder : reported.holders()) {
      if (node.ended().contains(holder.id()) && holder.shareBytes() == 0 && !stock.reserving()) {
        free = free.plus(holder.holds());
      } else {
        holders.add(renumbered(holder, stock));
      }
    }
    for (Lease lease : state.leases().values()) {
      if (lease.nodes().contains(name)) {
        Holder holder = holderFor(lease, node.report().status());
        holders.add(holder);
        free = free.minus(holder.holds());
      }
    }
    Map<Integer, Double> usage = new HashMap<>();
    reported.usage().forEach((uid, used) -> usage.merge(numberOf(uid, stock), used, Double::sum));
    return new Inventory(
        reported.capacity(),
        reported.inService(),
        free,
        reported.gpus(),
        holders,
        usage,
        node.isSilent(time) ? "waits for a node that does not answer" : reported.closed(),
        reported.closesAt());
  }

  /** A share counts as a whole GPU until its node says which GPU it has. */
  private Holder holderFor(Lease lease, NodeStatus node) {
    Users.Owned owned = shapeOf(lease.ticket()).owned;
    Spec job = owned.job();
    return Holder.of(
        lease.ticket().id(),
        numberOf(owned.user()),
        Requests.priorityOf(job),
        Fits.asked(job, node),
        job.timeout() == null
            ? null
            : lease
                .grantedAt()
                .plus(job.timeout().duration())
                .plus(job.graceOrDefault().duration()),
        false,
        null);
  }

  private Holder renumbered(Holder holder, Stock stock) {
    Holder.Member member = holder.member();
    return holder.knownAs(
        holder.id(),
        numberOf(holder.user(), stock),
        member == null || member.onlyFor() == null
            ? member
            : new Holder.Member(member.pool(), member.ready(), numberOf(member.onlyFor(), stock)));
  }

  /** Users are the same across nodes if their names are. */
  private int numberOf(int uid, Stock stock) {
    return numberOf(stock.users().getOrDefault(uid, Integer.toUnsignedString(uid)));
  }

  private int numberOf(String user) {
    userNumbers.putIfAbsent(user, userNumbers.size());
    return requireNonNull(userNumbers.get(user));
  }

  private static Stock stockOf(KnownNode node) {
    try {
      return Json.MAPPER
          .readerFor(Stock.class)
          .without(FAIL_ON_UNKNOWN_PROPERTIES)
          .readValue(node.report().inventory());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
