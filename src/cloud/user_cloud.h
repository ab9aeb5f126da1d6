/* A cloud as one user of a team has it: with links that run as that user, and that user's folders. It shares
 * the queue and the pools of the common cloud, which is the one that the server's own account has. */
#pragma once

#include "cloud/cloud.h"

/* Connects to nothing yet. The identity must outlast it; the common cloud frees it. */
Cloud *user_cloud_new(Cloud *common, const Identity *identity);
/* For cloud_free(), which has freed the rest. */
void user_cloud_free_settings(Cloud *cloud);

/* The private key with which the server signs in to hosts as that user; the public one ends in ".pub". */
char *identity_key_path(const Identity *identity);
