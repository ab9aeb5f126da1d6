/* Takes an uploaded bundle (wire/bundle.h) into a folder of blobs, piece by piece. It blocks. */
#pragma once

#include "store/blobs.h"

typedef struct Intake Intake;

Intake *intake_new(const char *folder, PackageLimits limits);
/* What an unfinished upload wrote stays under temporary names until the next collection. */
void intake_free(Intake *intake);

bool intake_feed(Intake *intake, Bytes piece, GError **error);
/* Syncs the blobs and gives them their names. */
bool intake_finish(Intake *intake, int64_t *ret_count, GError **error);
/* Removes what was written instead. */
void intake_discard(Intake *intake);
