/* The program's entry. Everything else is in a library that the tests link too. */
#include <malloc.h>
#include <unistd.h>

#include "cli/command.h"
#include "codec/json_memory.h"

/* With one heap, a solve on a worker reuses what the loop has freed. With fixed thresholds, a large
 * buffer goes back to the system instead of leaving a hole between cached objects. */
static void tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}

int main(int argc, char **argv)
{
    tune_allocator();
    json_recycle_memory();
    return command_main(argc > 0 ? argv[0] : "", argv + (argc > 0), environ);
}
