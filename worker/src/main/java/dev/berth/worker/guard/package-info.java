/** Keeps jobs from the memory, task ids and disk that the node and other jobs need. */
@NullMarked
package dev.berth.worker.guard;

import org.jspecify.annotations.NullMarked;
