/* How the API shows a quota. */
#pragma once

#include "base/json.h"
#include "queue/quota.h"

/* {limit, used} for each measure that it limits; empty for NULL. */
json_t *view_quota(const Quota *quota);
