/* Curves drawn with characters: in braille on a terminal that takes UTF-8, and otherwise in ASCII. */
#pragma once

#include "cli/output.h"

enum {
    PLOT_LINE_LIMIT = 8,
};

typedef struct PlotLine {
    const char *label;    /* for the legend, which only a plot of several lines has */
    const json_t *points; /* as the API gives them */
} PlotLine;

typedef struct Plot {
    const char *title;
    const char *step_unit;           /* "" if there is none */
    char *(*describe)(double value); /* for the vertical axis */
    bool starts_at_zero;
    size_t count;
    PlotLine lines[PLOT_LINE_LIMIT];
} Plot;

/* How many points of a curve the next plot can use. */
size_t plot_resolution(void);
void plot_print(const Plot *plot);
