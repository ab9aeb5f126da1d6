/* The clouds of opus's ~/.opus/opus_conf.yaml. The file is another tool's, so nothing in it is an error. */
#pragma once

#include "spec/config.h"

/* Adds those that Stoker can use and whose names are free, and a warning for what it cannot use. */
void opus_add_clouds(Config *config);
