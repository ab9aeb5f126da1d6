/* Apptainer runs an image as an ordinary process of the user's, so a cloud needs only another command line.
 */
#pragma once

#include "cloud/cloud.h"

/* The argv that does `stoker-runner run FOLDER` in the job's image. The runner shares the host's process ids,
 * and the command ends with it. Pure; free with g_strfreev(). */
char **apptainer_command(const Placement *placement, const JobSpec *spec);
/* Makes a LINK_LAUNCH use that command. */
void apptainer_add_to_launch(const Placement *placement, const JobSpec *spec, Buffer *request);
