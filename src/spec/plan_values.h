/* Writes the values of a plan (wire/plan.h): runs of literals and references. */
#pragma once

#include <glib.h>

#include "wire/message.h"
#include "wire/plan.h"

enum {
    OWN_TASK = -1, /* as a rank */
};

/* These add parts to a value that message_begin() has opened. The index is of a port or a device. */
void value_add_text(Buffer *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);
void value_add_reference(Buffer *plan, ValuePart part, int64_t rank, int64_t index);
/* The first `ports` endpoints of each of a run of tasks. */
void value_add_endpoints(Buffer *plan, int64_t first_rank, int64_t tasks, int64_t ports,
                         const char *separator);

/* The rest add a whole value as a field. */
/* The literal, if any, and then a reference to this task, if any. */
void plan_add_value(Buffer *plan, unsigned tag, const char *literal, ValuePart reference);
/* The tag is PLAN_VARIABLE or PROCESS_VARIABLE. */
void plan_set_text(Buffer *plan, unsigned tag, const char *name, const char *text);
void plan_set_number(Buffer *plan, unsigned tag, const char *name, int64_t number);
void plan_set_reference(Buffer *plan, unsigned tag, const char *name, ValuePart part, int64_t rank,
                        int64_t index);
