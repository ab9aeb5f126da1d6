#include "program/log.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "wire/descriptor.h"

static bool has_dots;

void log_finish_line(void)
{
    if (has_dots)
        fputc('\n', stderr);
    has_dots = false;
}

void log_dot(void)
{
    fputc('.', stderr);
    has_dots = true;
}

void log_line(char level, const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    int64_t now = g_get_real_time();
    time_t seconds = now / G_USEC_PER_SEC;
    struct tm local = {0};
    char stamp[32];
    localtime_r(&seconds, &local);
    strftime(stamp, sizeof stamp, "%m%d %H:%M:%S", &local);
    log_finish_line();
    fprintf(stderr, "%c%s.%06d %5d %s:%d] %s\n", level, stamp, (int)(now % G_USEC_PER_SEC), (int)getpid(),
            basename(file), line, text);
}

char *log_describe_figures(const Tally *tally)
{
    g_autoptr(GArray) figures = tally_figures(tally);
    GString *text = g_string_new(NULL);
    for (size_t index = 0; index < figures->len; index++) {
        const Figure *figure = &g_array_index(figures, Figure, index);
        g_string_append_printf(text, "%s=%g ", figure->name, figure->value);
    }
    return g_string_free(text, FALSE);
}

static void add_metric(json_t *point, const char *group, const char *name, double value)
{
    g_autofree char *key = group ? g_strconcat(group, "/", name, NULL) : g_strdup(name);
    if (isfinite(value))
        json_object_set_new(point, key, json_real(value));
}

/* Curves are a convenience, so a failure to write them does not end the training. */
void log_metrics(const char *group, int64_t step, const Tally *tally)
{
    const char *path = g_getenv("STOKER_METRICS");
    AUTO_CLOSE file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (file < 0)
        return;
    g_autoptr(json_t) point = json_pack("{sI}", "step", (json_int_t)step);
    g_autoptr(GArray) figures = tally_figures(tally);
    add_metric(point, group, "loss", tally_mean_cost(tally));
    for (size_t index = 0; index < figures->len; index++)
        add_metric(point, group, g_array_index(figures, Figure, index).name,
                   g_array_index(figures, Figure, index).value);
    g_autofree char *text = json_to_text(point);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    (void)write_all(file, bytes_of_text(line));
}
