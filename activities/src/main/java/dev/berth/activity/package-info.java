/** The Temporal activities that run steps, and what sees each destroy through. */
@NullMarked
package dev.berth.activity;

import org.jspecify.annotations.NullMarked;
