/* The machine that the server runs on. Its link is a child process, which also starts the runners. */
#include "cloud/host.h"
#include "cloud/transport.h"

const CloudType local_cloud = {
    .name = "local",
    .is_submitters_machine = true,
    .runs_on_sites = true,
    .open_link = transport_open,
    .survey = host_survey,
    .start = host_start,
    .start_held = host_start_held,
    .observe = host_observe,
    .signal = host_signal,
    .release = host_release,
};
