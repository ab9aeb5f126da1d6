/* The rank table by which Ascend's collective library, HCCL, finds a job's NPUs. */
#pragma once

#include "spec/launchers/launcher.h"

/* Both do nothing for a job without NPUs. The second writes the table, and sets RANK_TABLE_FILE and
 * RANK_SIZE. */
bool rank_table_check(const RoleList *roles, GError **error);
void rank_table_add(const LaunchTask *task, Buffer *plan);
