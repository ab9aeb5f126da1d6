/* Reads the file to which Slurm writes its own remarks about a job. The job's output does not go there. */
#include "cloud/slurm/operations.h"
#include "cloud/slurm/request.h"

enum {
    TAIL_SIZE = 8 * 1024,
};

typedef struct Reading {
    Buffer tail;
    OutputCallback done;
    void *data;
} Reading;

static void keep_tail(void *data, Bytes bytes)
{
    Buffer *tail = &((Reading *)data)->tail;
    buffer_append(tail, bytes.data, bytes.size);
    if (tail->size > TAIL_SIZE)
        buffer_discard(tail, tail->size - TAIL_SIZE);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    const Reading *reading = data;
    g_autofree char *output = error ? NULL : g_strstrip(g_strdup(buffer_text(&reading->tail)));
    reading->done(reading->data, output, error_is(error, ERROR_UNREACHABLE) ? error : NULL);
}

static void clear_reading(void *reading)
{
    buffer_clear(&((Reading *)reading)->tail);
}

void slurm_read_output(const Placement *placement, Lifetime *lifetime, OutputCallback done, void *data)
{
    Reading *reading = lifetime_alloc(lifetime, sizeof(Reading));
    *reading = (Reading){.done = done, .data = data};
    lifetime_on_end(lifetime, clear_reading, reading);
    const Job *job = placement->job;
    g_autofree char *folder = task_path(placement->task, job_task_folder(job, job->attempt, 0));
    Buffer request = link_request(LINK_READ, folder);
    message_add_text(&request, REQUEST_NAME, SLURM_OUTPUT_FILE);
    link_call(placement->site->link, lifetime, &request,
              &(LinkHandlers){.data = keep_tail, .end = finish_reading}, reading);
}
