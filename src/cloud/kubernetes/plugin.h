/* A kubeconfig's `exec` plug-in, by which EKS, GKE, AKS and OIDC logins give their credentials. */
#pragma once

#include "cloud/kubernetes/kubeconfig.h"

/* Blocks while it runs the plug-in, and puts its token or certificate into `config`. The time is when those
 * expire, in microseconds since 1970, or INT64_MAX. */
bool plugin_run(Kubeconfig *config, int64_t *ret_expiry, GError **error);
