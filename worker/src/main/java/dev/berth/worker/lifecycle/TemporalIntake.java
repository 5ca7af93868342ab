package dev.berth.worker.lifecycle;

import static dev.berth.model.BerthException.Kind.CONFLICT;
import static dev.berth.model.Words.quote;

import dev.berth.activity.Intake;
import dev.berth.gpu.PortStep;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.Callers;
import dev.berth.ledger.Job;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Terms;
import dev.berth.linux.Identity;
import dev.berth.model.BerthException;
import dev.berth.model.Spec;
import dev.berth.model.SpecRules;
import dev.berth.model.Status;
import dev.berth.worker.access.Policy;
import dev.berth.worker.schedule.Allocator;
import dev.berth.worker.schedule.ClusterTurns.Visitor;
import dev.berth.workflow.HostActivities.Place;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Takes in the jobs that workflows bring. */
public record TemporalIntake(
    Ledger ledger, Policy policy, Admissions admissions, Allocator allocator, Statuses statuses)
    implements Intake {
  @Override
  public Job submit(String id, Spec spec, Terms terms, Callers callers)
      throws IOException, InterruptedException {
    SpecRules.check(spec);
    // A job that an earlier worker admitted must not be refused now, or it would run elsewhere too.
    Optional<Job> earlier = callers.token() == null ? Optional.empty() : ledger.findJob(id);
    Identity user =
        earlier.isPresent() ? earlier.get().admission().user() : policy.userForWorkflow(spec);
    Admissions.Requester requester =
        new Admissions.Requester(user, user.uid(), true, policy.restrictsWorkflows());
    return earlier.isEmpty()
        ? admissions.submit(id, spec, requester, terms, callers, null)
        : ledger.atomically(() -> {
          // The policy was skipped, so this must not make a new job.
          if (ledger.findJob(id).isEmpty()) {
            throw CONFLICT.because("the id " + quote(id) + " has just been in use");
          }
          return admissions.submit(id, spec, requester, terms, callers, null);
        });
  }

  @Override
  public void keepPlaces(List<Place> places, Instant sentAt)
      throws IOException, InterruptedException {
    List<Visitor> visitors = new ArrayList<>();
    for (Place place : places) {
      try {
        visitors.add(new Visitor(place, policy.userForWorkflow(place.ticket().job()).uid()));
      } catch (BerthException refused) {
        // The node's policy would refuse the job, so no room is kept for it.
      }
    }
    allocator.keepPlaces(visitors, sentAt);
  }

  @Override
  public boolean hasDiskSpace() {
    return admissions.diskTrouble().isEmpty();
  }

  @Override
  public Optional<String> reservePort(Attempt attempt) {
    new PortStep(ledger).apply(attempt);
    ledger.flush();
    return PortStep.portOf(ledger.get(attempt.id()));
  }

  @Override
  public Status statusOf(Job job) {
    return statuses.of(job);
  }

  @Override
  public Status statusOf(Job job, Attempt attempt) {
    return statuses.of(job, attempt);
  }
}
