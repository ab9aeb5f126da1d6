/* Where images are, by their references and the configuration. Pure. */
#pragma once

#include "server/users.h"

/* "HOST/REPOSITORY", spelt in one way. */
char *image_location(const char *reference);
bool image_is_same(const char *first, const char *second);

/* What the locations of the user's images begin with, ending in a slash. The server's own user has the whole
 * prefix, so that a personal server can use a registry that allows only ACCOUNT/NAME. */
char *image_user_prefix(const ImageConfig *config, const User *user);
/* The reference of the user's image with this short name, as its tag has it. */
char *image_user_reference(const ImageConfig *config, const User *user, const char *name);

/* As image/errand.h has it, without its login. Only the site's registry is ever reached without TLS. */
json_t *image_place(const ImageConfig *config, const char *reference);
