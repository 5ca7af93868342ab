package dev.berth.gpu;

import static java.util.Objects.requireNonNullElse;

import dev.berth.gpu.GpuDriver.Reading;
import dev.berth.ledger.Attempt;
import dev.berth.ledger.GpuUse;
import dev.berth.ledger.Ledger;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Keeps each GPU's latest reading, and adds it to the record of the job that has the GPU. */
final class GpuMeter {
  private record Sample(Reading reading, @Nullable String owner) {}

  private final GpuDriver driver;
  private final Ledger ledger;
  private final Map<String, Sample> samples = new ConcurrentHashMap<>();

  GpuMeter(GpuDriver driver, Ledger ledger) {
    this.driver = driver;
    this.ledger = ledger;
  }

  Reading latest(Gpu gpu) {
    Sample sample = samples.get(gpu.uuid());
    return sample == null ? Reading.NONE : sample.reading();
  }

  void measure(Gpu gpu, @Nullable Attempt holder) {
    Reading reading = driver.read(gpu);
    String owner = holder == null || holder.startedAt() == null ? null : holder.id();
    samples.put(gpu.uuid(), new Sample(reading, owner));
    if (owner == null || reading.equals(Reading.NONE)) {
      return;
    }
    ledger.note(
        owner,
        now -> {
          GpuUse use = requireNonNullElse(now.gpuUse(), GpuUse.NONE);
          use = reading.memoryUsedBytes() == null ? use : use.withMemory(memoryOf(owner));
          use =
              reading.utilizationPercent() == null
                  ? use
                  : use.withUtilization(reading.utilizationPercent());
          // The GPU may have gone to another job while the driver answered.
          return now.heldGpus().contains(gpu.uuid()) ? now.withGpuUse(use) : now;
        });
  }

  private long memoryOf(String owner) {
    return samples.values().stream()
        .filter(sample -> owner.equals(sample.owner()))
        .mapToLong(sample -> requireNonNullElse(sample.reading().memoryUsedBytes(), 0L))
        .sum();
  }
}
