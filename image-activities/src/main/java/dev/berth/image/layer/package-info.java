/** Unpacks layers, and reads files from a stack of them. */
@NullMarked
package dev.berth.image.layer;

import org.jspecify.annotations.NullMarked;
