/**
 * Makes what follows from the code: man pages, completions, the reference and class-data archives.
 */
@NullMarked
package dev.berth.cli.packaging;

import org.jspecify.annotations.NullMarked;
