package dev.berth.cli.job;

/** A command whose exit status is a job's, so that Berth's own failures must be 125. */
public interface ExitsAsJob {}
