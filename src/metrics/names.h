/* What a word before a number is likely to mean. Case does not matter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    METRIC_NAME_LIMIT = 128, /* bytes */
};

typedef enum NameKind {
    NAME_PLAIN,
    NAME_QUALITY,   /* loss, val_acc, train/reward: surely a metric */
    NAME_RATE,      /* lr: one too, but also a setting */
    NAME_TIME,      /* a duration, unless its value is a date */
    NAME_NOISE,     /* pid, port, train.py */
    NAME_SPLIT,     /* train, val: part of the name that follows */
    NAME_ADJECTIVE, /* avg, best: likewise */
    NAME_EPOCH,
    /* Of these on one line, the later kind is the step. */
    NAME_BATCH,
    NAME_STEP,
    NAME_GLOBAL_STEP,
} NameKind;

NameKind name_kind(const char *name, size_t length);
bool name_kind_is_position(NameKind kind);
/* Whether such a value in a log is no metric. */
bool name_kind_is_noise(NameKind kind, double value);
