package dev.berth.worker.temporal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.grpc.StatusRuntimeException;
import io.temporal.api.workflowservice.v1.DescribeNamespaceRequest;
import io.temporal.envconfig.ClientConfigProfile;
import io.temporal.envconfig.ClientConfigTLS;
import io.temporal.serviceclient.WorkflowServiceStubs;
import io.temporal.serviceclient.WorkflowServiceStubsOptions;
import java.time.Duration;
import java.util.Map;

/** A site's cluster. Namespace, TLS and API key come from Temporal's own variables and profiles. */
public final class SiteTemporal implements TemporalService {
  private final String address;
  private final ClientConfigProfile profile;
  private final WorkflowServiceStubsOptions options;
  private final Refusals refusals;

  /** Reads every file now, so that a mistake in one stops the node as a bad setting does. */
  public SiteTemporal(String address, Map<String, String> environment) {
    this.address = address;
    profile = SiteProfile.load(environment).toBuilder().setAddress(address).build();
    options = optionsFor(profile);
    refusals = new Refusals(profile, usesTls());
  }

  /** Whether the server answers a client that has no certificate, API key or headers. */
  public boolean admitsAnyone() {
    ClientConfigTLS tls =
        requireNonNullElse(profile.getTls(), ClientConfigTLS.newBuilder().build()).toBuilder()
            .setDisabled(!usesTls())
            .setClientCertPath(null)
            .setClientCertData(null)
            .setClientKeyPath(null)
            .setClientKeyData(null)
            .build();
    WorkflowServiceStubs stranger =
        WorkflowServiceStubs.newServiceStubs(
            optionsFor(ClientConfigProfile.newBuilder().setAddress(address).setTls(tls).build()));
    try {
      var _ =
          stranger
              .blockingStub()
              .withDeadlineAfter(5, SECONDS)
              .describeNamespace(
                  DescribeNamespaceRequest.newBuilder().setNamespace(namespace()).build());
      return true;
    } catch (StatusRuntimeException refused) {
      return false;
    } finally {
      stranger.shutdownNow();
    }
  }

  @Override
  public boolean isRemote() {
    return true;
  }

  /** A site's server hears this from every node. */
  @Override
  public Duration checkInterval() {
    return Duration.ofSeconds(10);
  }

  @Override
  public String description() {
    return address;
  }

  @Override
  public WorkflowServiceStubsOptions.Builder connection() {
    return WorkflowServiceStubsOptions.newBuilder(options);
  }

  @Override
  public String namespace() {
    return requireNonNullElse(profile.getNamespace(), "default");
  }

  @Override
  public String explain(StatusRuntimeException failure) {
    return refusals.explain(failure).orElseGet(() -> TemporalService.super.explain(failure));
  }

  private boolean usesTls() {
    return options.getSslContext() != null || options.getEnableHttps();
  }

  private static WorkflowServiceStubsOptions optionsFor(ClientConfigProfile profile) {
    WorkflowServiceStubsOptions.Builder builder =
        WorkflowServiceStubsOptions.newBuilder(profile.toWorkflowServiceStubsOptions());
    // With an API key, the SDK would turn TLS on again.
    if (profile.getTls() != null && Boolean.TRUE.equals(profile.getTls().isDisabled())) {
      builder.setEnableHttps(false);
    }
    return builder.build();
  }
}
