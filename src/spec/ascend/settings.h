/* The YAML file of a model of Ascend's benchmark: a flat section of settings for each framework. */
#pragma once

#include "spec/document.h"

enum {
    ASCEND_SETTING_LIMIT = 1000,
};

typedef struct AscendSettings {
    Document *document;
    const Node *section; /* the chosen framework's */
    char *section_name;
    GPtrArray *warnings; /* of text */
} AscendSettings;

/* Where a model trains: on each host the same devices. */
typedef struct AscendLayout {
    char **hosts;    /* of `mpirun_ip`; NULL unless it is a cluster */
    GArray *devices; /* of guint, in the order of their ranks */
} AscendLayout;

AscendSettings *ascend_settings_read(const char *path, const char *framework, GError **error);
void ascend_settings_free(AscendSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AscendSettings, ascend_settings_free)

/* The setting, or NULL if it is absent, empty, `None` or no text. */
const Node *ascend_setting(const AscendSettings *settings, const char *key);

/* What the scripts' helper prints for a section, one assignment a line. Evaluated by bash, even without
 * quotes around it, it only sets variables. */
char *ascend_settings_as_shell(AscendSettings *settings, const Node *section);

bool ascend_layout_of_host(const AscendSettings *settings, unsigned count, AscendLayout *ret_layout,
                           GError **error);
bool ascend_layout_of_cluster(const AscendSettings *settings, AscendLayout *ret_layout, GError **error);
unsigned ascend_layout_rank_size(const AscendLayout *layout);
void ascend_layout_clear(AscendLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AscendLayout, ascend_layout_clear)
