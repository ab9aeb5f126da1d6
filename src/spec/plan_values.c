#include "spec/plan_values.h"

#include <inttypes.h>

void value_add_text(Buffer *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    message_add_text(plan, VALUE_LITERAL, text);
}

void value_add_reference(Buffer *plan, ValuePart part, int64_t rank, int64_t index)
{
    size_t reference = message_begin(plan, part);
    if (rank != OWN_TASK)
        message_add_number(plan, REFERENCE_RANK, rank);
    if (index > 0)
        message_add_number(plan, REFERENCE_INDEX, index);
    message_end(plan, reference);
}

void value_add_endpoints(Buffer *plan, int64_t first_rank, int64_t tasks, int64_t ports,
                         const char *separator)
{
    for (int64_t number = 0; number < tasks * ports; number++) {
        if (number > 0)
            message_add_text(plan, VALUE_LITERAL, separator);
        value_add_reference(plan, VALUE_ENDPOINT, first_rank + number / ports, number % ports);
    }
}

void plan_add_value(Buffer *plan, unsigned tag, const char *literal, ValuePart reference)
{
    size_t value = message_begin(plan, tag);
    message_add_text(plan, VALUE_LITERAL, literal);
    if (reference)
        value_add_reference(plan, reference, OWN_TASK, 0);
    message_end(plan, value);
}

void plan_set_text(Buffer *plan, unsigned tag, const char *name, const char *text)
{
    size_t value = message_begin(plan, tag);
    value_add_text(plan, "%s=%s", name, text);
    message_end(plan, value);
}

void plan_set_number(Buffer *plan, unsigned tag, const char *name, int64_t number)
{
    size_t value = message_begin(plan, tag);
    value_add_text(plan, "%s=%" PRId64, name, number);
    message_end(plan, value);
}

void plan_set_reference(Buffer *plan, unsigned tag, const char *name, ValuePart part, int64_t rank,
                        int64_t index)
{
    size_t value = message_begin(plan, tag);
    value_add_text(plan, "%s=", name);
    value_add_reference(plan, part, rank, index);
    message_end(plan, value);
}
