/* The context and namespace that a cloud stands for. What its configuration leaves open is the kubeconfig's
 * current choice, but not while it has jobs: in another cluster they would seem lost. So the choice is noted
 * in the home. */
#pragma once

#include "cloud/cloud.h"

typedef struct Place {
    char *context; /* NULL for a pod's service account */
    char *namespace;

    char *kubeconfig;
    char *note_path;
    bool has_jobs;
} Place;

/* As far as the configuration says. */
Place *place_new(const Cloud *cloud);
void place_free(Place *place);
/* Fills in the rest. It blocks. */
bool place_settle(Place *place, GError **error);
