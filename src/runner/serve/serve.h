/* `stoker-runner serve [--cgroup NAME]`: the node's side of the link (wire/link.h). */
#pragma once

/* Serves standard input and output until the input ends, and returns the exit status. The arguments follow
 * the word "serve". */
int serve_main(char **arguments);
