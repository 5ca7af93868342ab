/** Makes the manual pages, completions and class-data archives of an installation. */
@NullMarked
package dev.berth.cli.packaging;

import org.jspecify.annotations.NullMarked;
