/* `stoker-runner serve [--cgroup NAME]`: the node's side of the link (wire/link.h). */
#pragma once

/* Serves standard input and output until the input ends, and returns the exit status. argv[0] is "serve". */
int serve_main(int argc, char **argv);
