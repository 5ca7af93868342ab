package dev.berth.scheduler;

/** From lowest to highest. */
public enum Priority {
  /** A warm pool's idle member. */
  SPARE,
  LOW,
  NORMAL,
  HIGH;

  /** Such a job runs on anything idle, reserves nothing, and gives way to any higher one. */
  public boolean isPreemptible() {
    return this == SPARE || this == LOW;
  }
}
