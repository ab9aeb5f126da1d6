/* Carries a job's streams from the link to its curves, attempt by attempt, and remembers how far it got.
 * Chunks gather on the loop while a worker parses the batch before them. */
#pragma once

#include "metrics/job_curves.h"
#include "server/context.h"

typedef struct CurvesFeed CurvesFeed;

/* During these calls no worker has the curves. */
typedef struct FeedHandlers {
    Callback parsed;   /* after each batch; it must not end the run's lifetime */
    DoneCallback done; /* it may */
} FeedHandlers;

CurvesFeed *curves_feed_new(Server *server, const Job *job);
/* A run must be done, or its lifetime over. */
void curves_feed_free(CurvesFeed *feed);
/* To be used only between runs and in their handlers. */
Curves *curves_feed_curves(const CurvesFeed *feed);

/* For the next run: copies the job, unless it has a later state of it. */
void curves_feed_update(CurvesFeed *feed, const Job *job);
/* Reads what is new, and calls back from the loop. If the lifetime ends first, the feed can only be freed. */
void curves_feed_run(CurvesFeed *feed, Lifetime *lifetime, const FeedHandlers *handlers, void *data);
/* From `parsed`: parses no more until curves_feed_resume(). */
void curves_feed_pause(CurvesFeed *feed);
void curves_feed_resume(CurvesFeed *feed);
