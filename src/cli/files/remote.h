/* The user's files on a cloud, as the commands of `stoker files` ask for them. */
#pragma once

#include "cli/command.h"

/* --cloud and --node */
extern const Option remote_options[];

/* A target for that route and path, and for the call's cloud and host. More parameters may be appended. */
GString *remote_target(const Call *call, const char *route, const char *path);
/* A request without a body. `name` is that of one more parameter, or NULL. */
json_t *remote_call(const Call *call, const char *method, const char *route, const char *path,
                    const char *name, const char *value, GError **error);

/* {path, cloud, host, entry} for what the path leads to. */
json_t *remote_describe(const Call *call, const char *path, GError **error);
bool remote_is_folder(const Call *call, const char *path);
/* Calls back with each page of a listing. */
typedef void (*PageHandler)(void *data, const json_t *page);
bool remote_read_pages(const Call *call, const char *path, PageHandler handle, void *data, GError **error);
/* An object with the folder's entries, by name. */
json_t *remote_list(const Call *call, const char *path, GError **error);

bool entry_is(const json_t *entry, const char *type);
/* Whether a destination is written as a folder to put things into: with a slash at its end, or as "." or "~".
 */
bool path_names_container(const char *path);
/* The last part of a path, to be freed. */
char *path_last_part(const char *path);
