/* The small XML documents with which a store answers. */
#pragma once

#include "base/json.h"
#include "wire/buffer.h"

/* NULL unless it is a document whose root has this name. An element becomes an object with its text as "",
 * and with an array of its children under each of their names. */
json_t *xml_read(Bytes bytes, const char *root);
/* The text of the first child with this name, or NULL. */
const char *xml_text(const json_t *element, const char *name);
