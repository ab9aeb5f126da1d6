/* The stoker program: the CLI and, as one of its commands, the server. */
#include "cli/cli.h"

int main(int argc, char **argv)
{
    return argc > 0 ? cli_main(argv) : 1;
}
