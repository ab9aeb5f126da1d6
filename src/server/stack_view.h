/* Captures of stacks (wire/stacks.h) as the API shows them. */
#pragma once

#include "base/json.h"
#include "wire/stacks.h"

/* Its `summary`, `odd` and `groups`. `is_gang` if the job has several tasks. */
json_t *stacks_view(Stacks *stacks, bool is_gang);
