/** The commands about a node, and its GPUs, images and pools. */
@NullMarked
package dev.berth.cli.node;

import org.jspecify.annotations.NullMarked;
