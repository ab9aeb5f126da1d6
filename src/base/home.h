/* Where things are on this machine. Every string here lives as long as the process. */
#pragma once

#include "base/error.h"
#include "wire/program.h"

/* $STOKER_HOME, else ~/.local/state/stoker; absolute. It may not exist yet. */
const char *home_folder(void);
/* A path inside that folder, to be freed. */
char *home_path(const char *name);
/* $STOKER_HOME/config.yaml if the variable is set, else ~/.config/stoker/config.yaml. */
const char *home_config_path(void);
/* ~/.opus/opus_conf.yaml, whose clouds are used too. To be freed. */
char *opus_config_path(void);
/* The socket of this home's server on this host: inside the home if that is on a local disk and the path is
 * short enough, else in a private folder under /tmp. Makes the home and the socket's folder. To be freed. */
char *home_socket_path(GError **error);
/* A short path in that private folder, which differs by home, host and purpose. To be freed. */
char *home_private_socket_path(const char *purpose, GError **error);

const char *host_name(void);
/* The runner, beside the running program. */
const char *runner_path(void);
