/* A list of machines that ssh reaches, each packed like the local one. They need share no file system. */
#include "cloud/host.h"
#include "cloud/transport.h"

const CloudType ssh_cloud = {
    .name = "ssh",
    .runs_on_sites = true,
    .open_link = transport_open,
    .survey = host_survey,
    .start = host_start,
    .start_held = host_start_held,
    .observe = host_observe,
    .signal = host_signal,
    .release = host_release,
};
