/** How a command reaches the node. */
@NullMarked
package dev.berth.cli.client;

import org.jspecify.annotations.NullMarked;
