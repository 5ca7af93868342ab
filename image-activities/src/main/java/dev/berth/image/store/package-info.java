/** The images on disk: imports, names, leases and the room that they take. */
@NullMarked
package dev.berth.image.store;

import org.jspecify.annotations.NullMarked;
