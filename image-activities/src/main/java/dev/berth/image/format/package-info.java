/** References, manifests and digests, and the limits on reading them. */
@NullMarked
package dev.berth.image.format;

import org.jspecify.annotations.NullMarked;
