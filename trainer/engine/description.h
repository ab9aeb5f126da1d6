/* Reading the description that a config produces. */
#pragma once

#include "model/model.h"

/* Keeps a reference to the description. */
Model *model_read(json_t *description, GError **error);
