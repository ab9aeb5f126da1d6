/* A dialect turns a kind of job file into a JobSpec; past that there is one kind of job. To add one, write a
 * file and list it in dialect.c. */
#pragma once

#include "spec/config.h"
#include "spec/job_spec.h"

typedef struct Dialect Dialect;

/* One file on its way into a spec. The caller sets the members up to `spec`. */
typedef struct Translation {
    const char *path;       /* "-" is standard input */
    const char *text;       /* if set, it stands for that file, and no other file is looked for */
    const char *user;       /* the submitter's account; NULL for this process's */
    char *const *arguments; /* the words after the file, for a script */
    const char *cloud;      /* that a flag names, or NULL */
    /* Optional: whether a file that would do as opus's job file is one. */
    bool (*means_opus)(void *data);
    /* Optional: whether the server has queues. */
    bool (*has_queues)(void *data);
    void *data;
    JobSpec *spec;

    const Dialect *dialect;
    const CloudConfig *cloud_config; /* for a dialect that has looked it up */
    Document *document;              /* NULL for a script */
    GPtrArray *warnings;             /* of text: what the file asks for and does not get */
    char *finish;                    /* shell code for job_spec_add_finish(), once the command is final */
} Translation;

/* A script is known by its path, and any other file by its content. */
struct Dialect {
    bool (*is_script)(const char *path, const char *text);
    bool (*is_document)(const Node *root);
    bool (*translate)(Translation *translation, GError **error);
    /* It describes another platform's machines, so it is worth showing even where it cannot run. */
    bool is_foreign;
    bool is_strict; /* an unknown key is an error, not a warning */
};

extern const Dialect stoker_dialect;
extern const Dialect sbatch_dialect;
extern const Dialect task_roles_dialect;
extern const Dialect cloudml_dialect;
extern const Dialect opus_framework_dialect;
extern const Dialect opus_job_dialect;
extern const Dialect opus_rayjob_dialect;

/* Lays the file over the spec, in whichever dialect it is. */
bool translation_run(Translation *translation, GError **error);
void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

/* Given counts of servers and workers, Cloud-ML also runs a chief, which its programs know as `master`. */
bool cloudml_add_master(JobSpec *spec, GError **error);

/* Whether it has a `run` text, and no key that opus's job file lacks. */
bool could_be_opus_job(const Node *root);
/* Shell code that runs the lines as opus does: each only if the one before has succeeded. */
char *opus_join_lines(const char *text);

bool is_job_script(const char *path);
/* Whether it is plainly a job in some dialect, even if it has mistakes. */
bool is_job_document(const Node *root);
