/* Finding a Ray framework's dashboard, which listens on its head and asks for the job's secret. */
#pragma once

#include "server/call.h"

bool job_has_dashboard(const Job *job);
/* For the call's job. Answers errors itself. */
typedef void (*DashboardHandler)(Call *call, int64_t port);
void call_find_dashboard(Call *call, DashboardHandler then);
