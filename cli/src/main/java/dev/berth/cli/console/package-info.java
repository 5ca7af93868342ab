/** The command line's own output and signals. */
@NullMarked
package dev.berth.cli.console;

import org.jspecify.annotations.NullMarked;
