/* Ignore files, with the syntax and meaning of gitignore(5). Paths here are absolute. */
#pragma once

#include "base/error.h"

typedef enum IgnoreVerdict {
    IGNORE_UNDECIDED,
    IGNORE_EXCLUDED,
    IGNORE_INCLUDED, /* by a line that begins with '!' */
} IgnoreVerdict;

/* The rules in force, of which the last to match decides. */
typedef struct IgnoreRules IgnoreRules;

IgnoreRules *ignore_rules_new(void);
void ignore_rules_free(IgnoreRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IgnoreRules, ignore_rules_free)

/* Adds the lines of a file, if there is one. They are for paths below `folder`, and only such paths may be
 * judged until they are dropped. */
bool ignore_rules_read(IgnoreRules *rules, const char *file, const char *folder, GError **error);
size_t ignore_rules_count(const IgnoreRules *rules);
void ignore_rules_truncate(IgnoreRules *rules, size_t count);

IgnoreVerdict ignore_rules_judge(const IgnoreRules *rules, const char *path, bool is_folder);
/* Whether a '!' line spells out a path inside this folder. */
bool ignore_rules_include_below(const IgnoreRules *rules, const char *folder);
