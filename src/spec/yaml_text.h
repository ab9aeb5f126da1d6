/* The YAML syntax, in and out. Only yaml_text.c sees libyaml. */
#pragma once

#include "spec/document.h"

/* Sets the document's root from UTF-8 text. `ret_line` is how far the parser got, on failure too. */
bool yaml_read(Document *document, const char *text, size_t *ret_line, GError **error);
/* Text that yaml_read() reads to the tree that document_from_json() gives. */
char *yaml_write(const json_t *value);
