/* Names of images, and the user's logins to their registries. */
#pragma once

#include "cloud/site.h"

#define DOCKER_HUB "docker.io"
/* Of an image that was saved where there is no registry, and that only one engine has. */
#define KEPT_IMAGE_PREFIX "localhost/stoker/"

/* As the Docker API takes it: with no docker:// before it, and with a tag, since none would mean all. */
char *image_reference(const char *image);
/* The host that has the image; "docker.io" by default. */
char *image_registry(const char *reference);
/* Its path there, as in "library/ubuntu". */
char *image_repository(const char *reference);
/* Its digest, or else its tag. */
char *image_version(const char *reference);

/* `login` is a secret, encoded for X-Registry-Auth; or NULL if the user has none there. */
typedef void (*LoginCallback)(void *data, const char *login, const GError *error);

/* Looks where `docker login` and `podman login` on the site keep it, credential helpers included. */
void registry_find_login(Site *site, const char *registry, Lifetime *lifetime, LoginCallback found,
                         void *data);
