/* Measuring the disk space that one user takes. The walking is done at the far end of links. */
#pragma once

#include "server/context.h"

/* Which sites are asked. Each includes those before it. */
typedef enum CensusReach {
    CENSUS_CONNECTED, /* and this machine */
    CENSUS_USED,      /* those that an earlier census found something on */
    CENSUS_ALL,
} CensusReach;

/* A part is {kind, cloud, host, size, id, trouble}. Its kind is home, jobs, packages or logs; the last two
 * are on the server, and have no cloud and no host. Parts with one id are one folder, and only the first is
 * listed. One that was not asked, or has `trouble`, keeps its earlier size. */
typedef void (*DiskCensusCallback)(void *data, json_t *parts);

/* Calls back from the loop. `earlier` must outlast the lifetime. */
void census_begin(Server *server, int64_t owner, CensusReach reach, const json_t *earlier, Lifetime *lifetime,
                  DiskCensusCallback done, void *data);
