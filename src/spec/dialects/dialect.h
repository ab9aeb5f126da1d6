/* A dialect turns a kind of job file into a JobSpec; past that there is one kind of job. To add one, write a
 * file and list it in dialect.c. */
#pragma once

#include "spec/job_spec.h"

typedef struct Dialect Dialect;

/* One file on its way into a spec. The caller sets the first three members. */
typedef struct Translation {
    const char *path;       /* "-" is standard input */
    char *const *arguments; /* the words after the file, for a script */
    JobSpec *spec;

    const Dialect *dialect;
    Document *document;  /* NULL for a script */
    GPtrArray *warnings; /* of text: what the file asks for and does not get */
    char *finish;        /* shell code for job_spec_add_finish(), once the command is final */
} Translation;

/* A script is known by its path, and any other file by its content. */
struct Dialect {
    bool (*is_script)(const char *path);
    bool (*is_document)(const Node *root);
    bool (*translate)(Translation *translation, GError **error);
    /* It describes another platform's machines, so it is worth showing even where it cannot run. */
    bool is_foreign;
};

extern const Dialect sbatch_dialect;
extern const Dialect task_roles_dialect;
extern const Dialect cloudml_dialect;

/* Lays the file over the spec, in whichever dialect it is. */
bool translation_run(Translation *translation, GError **error);
void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

/* Given counts of servers and workers, Cloud-ML also runs a chief, which its programs know as `master`. */
bool cloudml_add_master(JobSpec *spec, GError **error);

bool is_job_script(const char *path);
/* Whether it is plainly a job in some dialect, even if it has mistakes. */
bool is_job_document(const Node *root);
