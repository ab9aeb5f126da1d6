#include "cli/progress.h"

#include "base/units.h"
#include "cli/output.h"

#define ERASE_TO_END "\033[K"

enum {
    FIRST_DRAW_DELAY = 300 * 1000,
    DRAW_INTERVAL = 100 * 1000,
    BAR_WIDTH = 30,
};

static char *describe(int64_t done, int64_t total)
{
    if (total <= 0)
        return count_describe(done, "file");
    double share = MIN((double)done / (double)total, 1.0);
    g_autofree char *bar = g_strnfill((size_t)(share * BAR_WIDTH), '=');
    g_autofree char *done_text = size_describe(done);
    g_autofree char *total_text = size_describe(total);
    return g_strdup_printf("[%-*s] %3d%%  %s of %s", BAR_WIDTH, bar, (int)(share * 100), done_text,
                           total_text);
}

static void update(Progress *progress, const char *label, int64_t done, int64_t total, bool is_bytes)
{
    int64_t now = g_get_monotonic_time();
    if (progress->next_draw == 0)
        progress->next_draw = now + FIRST_DRAW_DELAY;
    if (now < progress->next_draw)
        return;
    progress->next_draw = now + DRAW_INTERVAL;
    size_t width = terminal_width(stderr);
    if (width == 0)
        return;
    g_autofree char *amount = is_bytes && total <= 0 ? size_describe(done) : describe(done, total);
    g_autofree char *line = g_strconcat(label, " ", amount, NULL);
    fprintf(stderr, "\r%.*s" ERASE_TO_END, (int)width - 1, line);
    progress->visible = true;
}

void progress_update(Progress *progress, const char *label, int64_t done, int64_t total)
{
    update(progress, label, done, total, false);
}

void progress_update_bytes(Progress *progress, const char *label, int64_t done, int64_t total)
{
    update(progress, label, done, total, true);
}

void progress_clear(Progress *progress)
{
    if (progress->visible)
        fputs("\r" ERASE_TO_END, stderr);
    progress->visible = false;
}
