/* What opus's three kinds of file have in common. */
#pragma once

#include "spec/dialects/foreign_keys.h"

/* Lays the mapping of a framework file over the translation's spec. */
bool opus_apply_framework(Translation *translation, const Node *map, GError **error);
/* A ForeignKey's `apply` for a mapping of texts, which goes to its target as it is. */
bool opus_apply_texts(const ForeignValue *value, GError **error);
