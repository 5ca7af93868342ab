/** Asks the scheduler, with the node as it is now, and carries out its plans. */
@NullMarked
package dev.berth.worker.schedule;

import org.jspecify.annotations.NullMarked;
