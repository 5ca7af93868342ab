package dev.berth.image.registry;

import org.jspecify.annotations.Nullable;

/** Who pulls an image, with their credentials for its registry if they have any. */
public record Requester(long uid, @Nullable Credentials credentials) {}
