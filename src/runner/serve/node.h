/* What this node offers to jobs. */
#pragma once

/* Settles how jobs are limited and what a logout does to them, and puts both in the environment that runners
 * inherit. `cgroup` is the argument of --cgroup, or NULL, and `program` the runner that tasks are to be
 * started with. It may start `serve` again in a systemd scope. */
void node_prepare(const char *cgroup, const char *program);
