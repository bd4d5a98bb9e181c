/* The program's entry. Everything else is in a library that the tests link too. */
#include <unistd.h>

#include "cli/command.h"
#include "codec/json_memory.h"

int main(int argc, char **argv)
{
    json_recycle_memory();
    return command_main(argc > 0 ? argv[0] : "", argv + (argc > 0), environ);
}
