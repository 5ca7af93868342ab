package dev.berth.worker.schedule;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Job;
import dev.berth.ledger.JobState;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Moment;
import dev.berth.model.Spec;
import dev.berth.scheduler.Holder;
import dev.berth.scheduler.Inventory;
import dev.berth.scheduler.Plan;
import dev.berth.scheduler.Request;
import dev.berth.workflow.HostActivities.Grant;
import dev.berth.workflow.HostActivities.Place;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How the node's own queue and the cluster's take turns. The job that the cluster has reserved this
 * node for stands in the node's queue by its age, and the node offers the cluster nothing that it
 * keeps for a local job. The ledger's lock guards this.
 */
public final class ClusterTurns {
  /** A place, and the uid here of its job's user. */
  public record Visitor(Place place, int user) {}

  /** A request that stands in for a job of the cluster. */
  record StandIn(Request request, Instant since, @Nullable Instant startsBy) {
    /** One that only keeps room, and never starts or preempts. */
    StandIn asPlaceholder() {
      return new StandIn(request.asPlaceholder(startsBy), since, startsBy);
    }
  }

  private final Ledger ledger;
  private final Inventories inventories;
  private final Collection<Job> granted;
  private List<Visitor> visitors = List.of();
  private Instant sentAt = Instant.EPOCH;
  private Moment heardAt;

  ClusterTurns(Ledger ledger, Inventories inventories) {
    this.ledger = ledger;
    this.inventories = inventories;
    granted =
        ledger.jobView(
            job -> job.terms().grant() != null && !(job.phase() instanceof JobState.Pulling));
    heardAt = ledger.now();
  }

  void keep(List<Visitor> next, Instant at) {
    if (!at.isBefore(sentAt) || hasLapsed()) {
      visitors = next;
      sentAt = at;
      heardAt = ledger.now();
    }
  }

  /** For the jobs that have not come yet. */
  List<StandIn> standIns() {
    if (visitors.isEmpty() || hasLapsed()) {
      return List.of();
    }
    Set<String> here = tickets();
    return visitors.stream()
        .filter(visitor -> !here.contains(visitor.place.ticket().id()))
        .map(this::standIn)
        .toList();
  }

  Stock stock(Plan plan) {
    Inventory all = inventories.at(ledger.now(), Set.of());
    boolean reserving =
        plan.reservedFor() != null && ledger.findLiveJob(plan.reservedFor()).isPresent();
    return new Stock(
        new Inventory(
            all.capacity(),
            all.inService(),
            reserving || !plan.starts().isEmpty() ? plan.free() : all.free(),
            all.gpus(),
            all.holders().stream().map(this::asTheClusterKnowsIt).toList(),
            all.usage(),
            all.closed(),
            all.closesAt()),
        inventories.userNames(),
        tickets(),
        reserving);
  }

  private boolean hasLapsed() {
    return heardAt.plus(Place.LIFETIME).isBefore(ledger.now());
  }

  private Set<String> tickets() {
    return granted.stream()
        .map(job -> requireNonNull(job.terms().grant()).ticket())
        .collect(toSet());
  }

  private StandIn standIn(Visitor visitor) {
    Spec job = visitor.place.ticket().job();
    // No job has such an id.
    String id = visitor.place.ticket().id() + " of the cluster";
    return new StandIn(
        Requests.of(id, visitor.user, job, inventories.askedBy(job)),
        visitor.place.ticket().since(),
        visitor.place.startsBy());
  }

  private Holder asTheClusterKnowsIt(Holder holder) {
    Attempt attempt = ledger.get(holder.id());
    Grant grant = ledger.job(attempt.jobId()).terms().grant();
    Holder.Member member = holder.member();
    return holder.knownAs(
        grant == null ? holder.id() + " here" : grant.ticket(),
        holder.user(),
        member == null
            ? null
            : new Holder.Member(
                requireNonNull(attempt.memberState()).membership().pool(),
                member.ready(),
                member.onlyFor()));
  }
}
