/* What a kubeconfig, or a pod's service account, says of one context. These functions block. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A text that was not given is NULL. Certificates and the key are PEM. */
typedef struct Kubeconfig {
    char *source; /* the file, for messages */
    char *context;
    char *namespace;

    char *server;
    char *server_name;
    char *authorities;
    bool trusts_anyone;

    char *token;
    char *certificate;
    char *key;

    /* A program that gives the credentials. */
    char **plugin;
    char **plugin_variables; /* "NAME=value" */
    char *plugin_version;
    char *plugin_hint; /* how to install it */
    bool plugin_wants_cluster;
} Kubeconfig;

/* Either text may be NULL, as in cloud/kubernetes/api.h. */
Kubeconfig *kubeconfig_load(const char *path, const char *context, GError **error);
void kubeconfig_free(Kubeconfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kubeconfig, kubeconfig_free)
