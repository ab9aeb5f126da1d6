/* Showing a secret link in the user's browser. */
#pragma once

#include "base/error.h"

/* Whether there may be one: $BROWSER is set, or there is a display. */
bool browser_is_likely(void);
/* Starts $BROWSER or xdg-open, and waits until the browser has the link. */
bool browser_open(const char *url, GError **error);
