package dev.berth.ledger;

/**
 * Names what one step keeps in an attempt's record, for its undo or for a later step. The name and
 * the JSON of the type are part of the stored format.
 */
public record StepKey<T>(String name, Class<T> type) {}
