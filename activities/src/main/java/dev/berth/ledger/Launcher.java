package dev.berth.ledger;

/** The one run of a Launch workflow that is working on a job. */
public record Launcher(String workflowId, String runId) {}
