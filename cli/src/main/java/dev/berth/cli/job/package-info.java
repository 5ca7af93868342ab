/** The commands that run, show and end jobs. */
@NullMarked
package dev.berth.cli.job;

import org.jspecify.annotations.NullMarked;
