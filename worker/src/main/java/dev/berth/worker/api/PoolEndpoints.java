package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.INVALID;
import static dev.berth.model.Words.quote;

import dev.berth.cgroup.Cgroups;
import dev.berth.image.format.Reference;
import dev.berth.linux.Identity;
import dev.berth.linux.Poll;
import dev.berth.model.Pool;
import dev.berth.model.PoolRules;
import dev.berth.model.PoolStatus;
import dev.berth.model.Spec;
import dev.berth.worker.access.Policy;
import dev.berth.worker.pool.Definition;
import dev.berth.worker.pool.PoolManager;
import dev.berth.worker.pool.Pools;
import dev.berth.worker.schedule.Inventories;
import java.io.IOException;
import java.time.Duration;

/** {@code /v1/pools}. */
public final class PoolEndpoints {
  private final Pools pools;
  private final Cgroups cgroups;
  private final Inventories inventories;
  private final PoolManager manager;
  private final Policy policy;

  public PoolEndpoints(
      Pools pools, Cgroups cgroups, Inventories inventories, PoolManager manager, Policy policy) {
    this.pools = pools;
    this.cgroups = cgroups;
    this.inventories = inventories;
    this.manager = manager;
    this.policy = policy;
  }

  public void addTo(Routes routes) {
    routes.add("GET", "/v1/pools", this::list);
    routes.add("POST", "/v1/pools", this::apply);
    routes.add("PUT", "/v1/pools/*", this::apply);
    routes.add(
        "GET",
        "/v1/pools/*",
        call -> call.reply(status(call, pools.get(call.subject(), call.peer().uid()))));
    routes.add("DELETE", "/v1/pools/*", this::remove);
  }

  private void list(Call call) throws IOException {
    call.reply(
        pools.all().stream()
            .filter(pool -> pool.isOpenTo(call.peer().uid()))
            .map(pool -> status(call, pool))
            .toList());
  }

  private void apply(Call call) throws IOException, InterruptedException {
    Pool pool = call.body(Pool.class);
    PoolRules.check(pool);
    if (!call.subject().isEmpty() && !call.subject().equals(pool.name())) {
      throw INVALID.because(
          "the path names the pool "
              + quote(call.subject())
              + ", but the body names "
              + pool.name());
    }
    Spec template = pool.template();
    Identity user = policy.userForLocal(call.peer(), template);
    if (template.image() != null) {
      Reference.parse(template.image());
    }
    cgroups.checkEnforceable(template);
    inventories.checkCanEverFit(inventories.askedBy(template));
    Definition applied = pools.apply(pool, user, call.peer().uid());
    manager.wake();
    call.reply(status(call, applied));
  }

  private void remove(Call call) throws IOException, InterruptedException {
    Definition removed = pools.remove(call.subject(), call.peer().uid());
    manager.wake();
    while (!Poll.until(Duration.ofSeconds(1), () -> !manager.isEmptying(removed))) {
      call.checkStillThere();
    }
    call.reply(status(call, removed));
  }

  private PoolStatus status(Call call, Definition pool) {
    return manager.statusFor(pool, call.peer().uid());
  }
}
