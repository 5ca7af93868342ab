/** Who runs next: a pure function from the waiting jobs and an inventory to a plan. */
@NullMarked
package dev.berth.scheduler;

import org.jspecify.annotations.NullMarked;
