/* The program's entry. Everything else is in a library that the tests link too. */
#include <unistd.h>

#include "cli/command.h"

int main(int argc, char **argv)
{
    return command_main(argv + (argc > 0), environ);
}
