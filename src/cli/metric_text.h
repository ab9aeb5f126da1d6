/* The values of curves, as the API gives them and as people read them. Texts are to be freed. */
#pragma once

#include "base/json.h"

typedef char *(*Describer)(double value);

/* A kind of usage. */
typedef struct Resource {
    const char *name;
    Describer describe;
} Resource;

enum {
    RESOURCE_COUNT = 4,
};

extern const Resource resources[RESOURCE_COUNT];

/* Of a number, or of the string that stands for one that is not finite. */
double metric_value(const json_t *value);
/* Five digits, or all of a whole number. */
char *metric_describe(double value);
/* NULL if the member is null or absent. */
char *metric_field(const json_t *object, const char *key, Describer describe);
