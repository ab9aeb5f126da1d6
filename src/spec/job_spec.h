/* A job as its user describes it. Files, flags and API requests are all documents, laid over one another. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"
#include "spec/course_values.h"
#include "spec/datasets.h"
#include "spec/device_values.h"
#include "spec/frameworks/framework_values.h"
#include "spec/kubernetes_options.h"
#include "spec/schema.h"
#include "spec/slurm_options.h"
#include "spec/sweep.h"

/* Ends a refusal that `check: false` would lift. */
#define CHECK_OVERRIDE "--no-check submits it as it is"

enum {
    SPEC_UNSET = -1,
    TASK_COUNT_LIMIT = 1024,   /* in a job */
    PROCESS_COUNT_LIMIT = 128, /* in a task */
    ROLE_COUNT_LIMIT = 32,
    ROLE_NAME_LIMIT = 48,
    NAMED_PORT_LIMIT = 64, /* in a task */
};

/* Strings are bytes (base/json.h) and NULL if unset; numbers are SPEC_UNSET unless said otherwise. */
typedef struct JobSpec {
    char *name;
    char *cloud;
    char *queue;
    char *preset;
    int64_t preemptible; /* 0 or 1 */
    char *package;       /* a path, an address (storage/address.h) or "none" */
    char *outputs;       /* an address */
    char *workdir;
    char *image;
    GPtrArray *mounts;   /* of Mount (spec/container_values.h) */
    GPtrArray *datasets; /* of Dataset (spec/datasets.h) */
    char *setup;
    char *run;   /* shell code; a command is exactly one of run, argv and module */
    char **argv; /* `run` given as a list */
    char *module;
    char **args;
    char *python;
    int64_t install; /* 0 or 1 */
    char **env;      /* "NAME=value", no name twice; never NULL */
    json_t *secrets; /* spec/secret_values.h */
    int64_t millicores;
    int64_t memory;
    int64_t shm;
    DeviceRequest gpu;
    DeviceRequest npu;
    int64_t timeout; /* milliseconds; 0 for `none` */
    int64_t grace;
    int64_t start_timeout; /* as `timeout` */
    int64_t interactive;   /* 0 or 1 */
    int64_t notebook;      /* 0 or 1; see spec/notebook/notebook.h */
    int64_t priority;      /* 0 by default */
    int64_t check;         /* 0 or 1: whether it is checked for missing files before it is queued */
    int64_t hang_timeout;  /* as `timeout` */
    int64_t warn_signal;   /* its number */
    int64_t warn_before;
    int64_t retries;
    char **retry_on; /* causes and categories */
    char **after;    /* ids and names */
    NotifySpec notify;
    SweepSpec sweep;
    SlurmOptions slurm;
    KubernetesOptions kubernetes;

    /* Of a framework (spec/frameworks/framework_type.h). */
    char *type;
    int64_t idle_timeout; /* as `timeout` */
    RayOptions ray;
    /* Of a job that runs in one. */
    json_t *framework; /* its id or name as a text, or the keys of one to launch; or NULL */
    char **upload;     /* destinations and their sources, by turns */

    /* As given. Read them through spec/roles.h, which applies the defaults. */
    char *launcher;
    int64_t replicas;
    int64_t processes;
    int64_t service;    /* 0 or 1; only a role sets it */
    int64_t min_failed; /* 0 for `none`, like the next */
    int64_t min_succeeded;
    json_t *ports; /* in order, each label with how many ports it has; NULL for none */
    json_t *roles; /* in order, each name with an object of the keys that it overrides; NULL for none */
} JobSpec;

/* Those of its `resources`. */
extern const Key job_resource_keys[];

JobSpec *job_spec_new(void);
void job_spec_free(JobSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobSpec, job_spec_free)

/* Lays a job file ("-" is standard input) over the spec. Its paths become absolute, from the file's folder.
 */
bool job_spec_read_file(JobSpec *spec, const char *path, GError **error);
bool job_spec_read_document(JobSpec *spec, const Document *document, GError **error);
/* Lays a JSON object with a job file's keys over the spec; errors begin with `source`, such as "--memory".
 * A command replaces the earlier one, `package` and `workdir` replace each other, and `env` and `roles`
 * merge. */
bool job_spec_read_json(JobSpec *spec, const json_t *object, const char *source, GError **error);
/* Cloud-ML's `ps_count` and `worker_count`: sets the replicas of the role "ps" or "worker", and the launcher
 * to tensorflow if there is none. */
bool job_spec_read_role_count(JobSpec *spec, const char *role, const char *count, const char *source,
                              GError **error);
/* Checks the finished spec as a whole. */
bool job_spec_check(const JobSpec *spec, GError **error);

/* For spec/roles.h and its reader. */
/* Lays a role's mapping over the keys that the role had, if any, and returns the keys that it now has. */
json_t *job_spec_read_role(const json_t *earlier, const Node *map, Cursor *cursor, GError **error);
/* Reads a mapping of a job's keys within a document, and returns them. */
json_t *job_spec_read_nested(const Node *map, Cursor *cursor, GError **error);
/* A copy without roles, and with those keys laid over it. */
JobSpec *job_spec_with_role(const JobSpec *spec, const json_t *keys);
/* Checks such a copy, or a spec that has no roles. */
bool job_spec_check_task(const JobSpec *spec, GError **error);

/* The framework that is to be launched for the job, or NULL. */
JobSpec *job_spec_own_framework(const JobSpec *spec);
bool job_spec_has_package(const JobSpec *spec);
/* Whether it has anything to ship: a package, or what it uploads. */
bool job_spec_ships_files(const JobSpec *spec);

/* A task has devices of one kind; without any, that counts as GPUs. */
DeviceKind job_spec_device_kind(const JobSpec *spec);
const DeviceRequest *job_spec_devices(const JobSpec *spec);
/* Each is its own, or the default. */
int64_t job_spec_grace(const JobSpec *spec);
int64_t job_spec_start_timeout(const JobSpec *spec);
int64_t job_spec_warn_before(const JobSpec *spec);

/* What is set, in a form that job_spec_read_json() reads back to an equal spec. */
json_t *job_spec_to_json(const JobSpec *spec);
/* The same as a job file. */
char *job_spec_to_yaml(const JobSpec *spec);
/* The command on one printable line of at most 200 characters, for lists. */
char *job_spec_describe_command(const JobSpec *job);
/* A valid name made from the command: "train" for `python train.py`. */
char *job_spec_default_name(const JobSpec *job);
/* "NAME-NUMBER", with the name cut if need be so that the result is valid. */
char *job_name_with_suffix(const char *name, int64_t number);
