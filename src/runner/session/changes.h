/* Finds what a job has changed in its container, by the time at which each inode last changed. */
#pragma once

#include "runner/session/session.h"

/* Writes wire/changes.h to standard output, in a process of its own. */
bool changes_print(const SessionSetting *setting, Failure *failure);
