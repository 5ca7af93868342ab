package dev.berth.cli.job;

/** A command after whose first argument every word is the job's, dashes and all. */
public interface TakesCommand {}
