/* Recycles the small blocks that JSON values are made of.
 *
 * A watch builds and frees a tree of hundreds for each event. That overflows malloc's own cache,
 * and the search through a large cluster's heap then costs more than the parsing. */
#pragma once

/* For the whole process, as the JSON library has one allocator. Call it before any thread starts.
 */
void json_recycle_memory(void);
