package dev.berth.model;

import static dev.berth.model.BerthException.Kind.INVALID;

import org.jspecify.annotations.Nullable;

/** New limits for a running job. One that is left out stays as it is. */
public record ResizeRequest(@Nullable Double cpus, @Nullable Size memory) {
  public Spec appliedTo(Spec job) {
    if (cpus == null && memory == null) {
      throw INVALID.because("say what to change: cpus, memory or both");
    }
    Spec spec =
        job.toBuilder().overriddenBy(Spec.builder().cpus(cpus).memory(memory).build()).build();
    SpecRules.check(spec);
    return spec;
  }
}
