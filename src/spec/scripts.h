/* The shell code in a plan. It is POSIX, for bash and dash alike, and holds users' text only in quotes. */
#pragma once

#include "spec/plan_builder.h"

/* What the installer does for a job. */
typedef enum PythonWork {
    PYTHON_NOTHING,
    PYTHON_LAYER_ONLY, /* gives `setup` somewhere to install, if there is an interpreter */
    PYTHON_INSTALL,
} PythonWork;

PythonWork python_work(const PlanInput *input);
/* The job's argv, or NULL if its command is shell code. */
char **command_arguments(const JobSpec *spec);
/* The command as one would type it to a shell; empty if there is none. */
char *command_text(const JobSpec *spec);

/* Runs the installer that lies in `folder`. */
char *installer_script(const PlanInput *input, const char *folder);
/* Moves what the job uploads from its copy of the package to where it belongs. */
char *upload_script(const PlanInput *input);
/* Sets up the job's shell, passes the gate (wire/plan.h), then runs the command. */
char *process_script(const PlanInput *input);
/* Only runs the command, in what such a set-up left. */
char *command_script(const PlanInput *input);
