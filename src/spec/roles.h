/* A job as a list of roles, with every default and override applied. A job that names no roles has one.
 * Ranks follow the roles' order. */
#pragma once

#include "spec/job_spec.h"
#include "wire/ending_rule.h"

#define DEFAULT_ROLE "main"

typedef struct Launcher Launcher;

typedef struct RoleSpec {
    const char *name;
    const JobSpec *spec; /* flat: the job's with the role's keys laid over it, and no roles */
    int64_t replicas;
    int64_t first_rank;
    int64_t devices;       /* that each task sees */
    int64_t processes;     /* in each task, by Stoker's hand or the command's; see role_list_started() */
    int64_t first_process; /* how many processes the roles before it have */
    bool has_own_command;  /* from its keys or from the launcher, and not the job's */
    bool service;          /* it is stopped once the other roles have ended */
    int64_t min_failed;    /* this many failed tasks fail the job; 0 for no such number */
    int64_t min_succeeded; /* this many that succeeded make the job succeed; 0 for no such number */
} RoleSpec;

typedef struct RoleList {
    const JobSpec *job;
    const Launcher *launcher; /* never NULL (spec/launchers/launcher.h) */
    int64_t size;             /* tasks, over all roles */
    int64_t processes;
    size_t count;
    RoleSpec roles[];
} RoleList;

/* The spec must outlive the list. Nothing is copied for a job that names no roles. */
RoleList *role_list_new(const JobSpec *job);
void role_list_free(RoleList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RoleList, role_list_free)

#define ROLE_FOREACH(role, list) \
    for (const RoleSpec *role = (list)->roles; (role) < (list)->roles + (list)->count; (role)++)

/* The rank must be below the size. */
const RoleSpec *role_list_at_rank(const RoleList *list, int64_t rank);
/* NULL if there is none. */
const RoleSpec *role_list_find(const RoleList *list, const char *name);
/* How many copies of the command that task's runner starts. */
int64_t role_list_started(const RoleList *list, int64_t rank);
bool role_list_has_image(const RoleList *list);
/* The role as the ending rule sees it. */
RoleTally role_tally(const RoleSpec *role);
/* Sizes, ending rules, and what the launcher demands. Part of job_spec_check(). */
bool role_list_check(const RoleList *list, GError **error);
