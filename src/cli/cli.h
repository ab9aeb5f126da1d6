/* The command line: finds the command, runs it and reports its error. */
#pragma once

/* Returns the exit status. */
int cli_main(char **argv);
