/* Ascend's scripts get their settings through PyYAML and Python's str(), and rely on the result: they test
 * for "True" and "None". */
#pragma once

#include "spec/document.h"

/* The node as Python prints it after reading it as YAML 1.1. */
char *python_text(const Node *node);
