/* The operations of a CloudType whose tasks run on the site itself: the link starts and watches their
 * runners. */
#pragma once

#include "cloud/cloud.h"

/* The start of a LINK_CHOOSE_ENGINE by the configuration. Without an `image` it only looks. */
Buffer host_request_engine(const Site *site, const char *task_folder, const char *image);

void host_survey(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data);
void host_start(const Placement *placement, const JobSpec *spec, Lifetime *lifetime, DoneCallback done,
                void *data);
LinkCall *host_start_held(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
void host_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data);
void host_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
void host_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
