/* Finds in a log the error that ended a process. That is the last one, provided that the program did not go
 * on after it, and that it is not the mere echo of an earlier one. docs/why.md gives the method. */
#pragma once

#include "base/json.h"

/* `lines` are of why/transcript.h, `site_books` of spec/rule_book.h or NULL, and `exit_code` is as a shell
 * gives it. Returns an object with what could be told of category, finding, evidence and advice. It may take
 * a while, and any thread may call it. */
json_t *examine_log(const GPtrArray *lines, const GPtrArray *site_books, int64_t exit_code);
