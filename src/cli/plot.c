#include "cli/plot.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/metric_text.h"

enum {
    HEIGHT = 11, /* rows */
    PIPED_WIDTH = 80,
    NARROWEST = 30,
    WIDEST = 200,
    LABEL_WIDTH = 10,
    DOTS_ACROSS = 2, /* in a cell */
    DOTS_DOWN = 4,
    POINTS_PER_DOT = 4, /* first, lowest, highest and last */
    BRAILLE_BLANK = 0x2800,
    MARKER_SPACING = 12, /* columns */
    NOT_FINITE_MARK = '!',
};

typedef struct Range {
    double low;
    double high;
} Range;

typedef struct Cell {
    unsigned char dots;
    unsigned char line; /* the last to be drawn here */
    char mark;          /* shown instead of the dots */
} Cell;

typedef struct Canvas {
    int width;
    bool has_braille;
    Range steps;
    Range values;
    Cell cells[HEIGHT][WIDEST];
} Canvas;

typedef struct Dot {
    int across;
    int down;
} Dot;

static const char markers[PLOT_LINE_LIMIT] = {'*', 'o', '+', 'x', '#', '@', '%', '='};
static const Style colours[] = {STYLE_ACTIVE, STYLE_WARNING, STYLE_GOOD, STYLE_BAD, STYLE_PLAIN};

static Style colour_of(size_t line)
{
    return colours[line % G_N_ELEMENTS(colours)];
}

static int canvas_width(void)
{
    size_t width = terminal_width(stdout);
    return (int)CLAMP(width ? width : PIPED_WIDTH, NARROWEST, WIDEST) - LABEL_WIDTH - 2;
}

size_t plot_resolution(void)
{
    return (size_t)canvas_width() * DOTS_ACROSS * POINTS_PER_DOT;
}

static bool takes_braille(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t index = 0; terminal_width(stdout) && index < G_N_ELEMENTS(variables); index++) {
        const char *locale = g_getenv(variables[index]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static void widen(Range *range, double value)
{
    if (isfinite(value))
        *range = (Range){MIN(range->low, value), MAX(range->high, value)};
}

/* Halved, since the distance between two doubles may overflow. */
static int place_in(Range range, double value, int places)
{
    double span = range.high / 2 - range.low / 2;
    return (int)((span > 0 ? (value / 2 - range.low / 2) / span : 0.5) * (places - 1) + 0.5);
}

static double part_of(Range range, double share)
{
    return range.low * (1 - share) + range.high * share;
}

static void measure(Canvas *canvas, const Plot *plot)
{
    canvas->steps = canvas->values = (Range){INFINITY, -INFINITY};
    for (size_t line = 0; line < plot->count; line++) {
        size_t index = 0;
        const json_t *point = NULL;
        json_array_foreach(plot->lines[line].points, index, point) {
            widen(&canvas->steps, metric_value(json_array_get(point, 0)));
            widen(&canvas->values, metric_value(json_array_get(point, 1)));
        }
    }
    if (plot->starts_at_zero || canvas->values.low > canvas->values.high)
        widen(&canvas->values, 0);
}

static void draw_dot(Canvas *canvas, size_t line, Dot dot)
{
    static const unsigned char bits[DOTS_DOWN][DOTS_ACROSS] = {
        {0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    Cell *cell = &canvas->cells[dot.down / DOTS_DOWN][dot.across / DOTS_ACROSS];
    cell->dots |= bits[dot.down % DOTS_DOWN][dot.across % DOTS_ACROSS];
    cell->line = (unsigned char)line;
}

static void draw_segment(Canvas *canvas, size_t line, Dot from, Dot to)
{
    int length = MAX(ABS(to.across - from.across), ABS(to.down - from.down));
    draw_dot(canvas, line, to);
    for (int done = 0; done < length; done++) {
        Dot dot = {(from.across * (length - done) + to.across * done + length / 2) / length,
                   (from.down * (length - done) + to.down * done + length / 2) / length};
        draw_dot(canvas, line, dot);
    }
}

/* Braille is the same for all lines, so each carries its marker at intervals, in columns of its own. */
static void add_markers(Canvas *canvas, size_t line, size_t count)
{
    int next = (int)(line * MARKER_SPACING / count);
    for (int column = 0; column < canvas->width; column++) {
        for (int row = 0; row < HEIGHT && column >= next; row++) {
            Cell *cell = &canvas->cells[row][column];
            if (cell->dots && cell->line == line && !cell->mark) {
                cell->mark = markers[line];
                next = column + MARKER_SPACING;
            }
        }
    }
}

/* Returns whether any value is not finite. The line has a gap there, and where its steps go back. */
static bool draw_line(Canvas *canvas, size_t line, const json_t *points)
{
    bool has_not_finite = false;
    bool is_joined = false;
    Dot previous = {0};
    size_t index = 0;
    const json_t *point = NULL;
    json_array_foreach(points, index, point) {
        double value = metric_value(json_array_get(point, 1));
        int across =
            place_in(canvas->steps, metric_value(json_array_get(point, 0)), canvas->width * DOTS_ACROSS);
        if (isfinite(value)) {
            Dot dot = {across, HEIGHT * DOTS_DOWN - 1 - place_in(canvas->values, value, HEIGHT * DOTS_DOWN)};
            draw_segment(canvas, line, is_joined && across >= previous.across ? previous : dot, dot);
            previous = dot;
        } else {
            canvas->cells[0][across / DOTS_ACROSS] =
                (Cell){.line = (unsigned char)line, .mark = NOT_FINITE_MARK};
            has_not_finite = true;
        }
        is_joined = isfinite(value);
    }
    return has_not_finite;
}

static void print_cell(const Canvas *canvas, const Cell *cell)
{
    char text[8] = " ";
    if (cell->mark)
        text[0] = cell->mark;
    else if (cell->dots && canvas->has_braille)
        (void)g_unichar_to_utf8(BRAILLE_BLANK + cell->dots, text);
    else if (cell->dots)
        text[0] = markers[cell->line];
    print_styled(stdout, *text == ' ' ? STYLE_PLAIN : colour_of(cell->line), text);
}

static void print_row(const Canvas *canvas, const Plot *plot, int row)
{
    bool is_flat = canvas->values.low == canvas->values.high;
    bool has_label = row == HEIGHT / 2 || (!is_flat && (row == 0 || row == HEIGHT - 1));
    g_autofree char *label =
        has_label ? plot->describe(part_of(canvas->values, 1 - (double)row / (HEIGHT - 1))) : NULL;
    const char *axis = has_label ? "┤" : "│";
    printf("%*s %s", LABEL_WIDTH, label ? label : "", canvas->has_braille ? axis : "|");
    int end = canvas->width;
    while (end > 0 && !canvas->cells[row][end - 1].dots && !canvas->cells[row][end - 1].mark)
        end--;
    for (int column = 0; column < end; column++)
        print_cell(canvas, &canvas->cells[row][column]);
    putchar('\n');
}

static void print_steps(const Canvas *canvas, const Plot *plot)
{
    printf("%*s %s", LABEL_WIDTH, "", canvas->has_braille ? "└" : "+");
    for (int column = 0; column < canvas->width; column++)
        fputs(canvas->has_braille ? "─" : "-", stdout);
    g_autofree char *low = metric_describe(canvas->steps.low);
    g_autofree char *high = metric_describe(canvas->steps.high);
    int gap = canvas->width - (int)(strlen(low) + strlen(high) + 2 * strlen(plot->step_unit));
    printf("\n%*s  %s%s%*s%s%s\n", LABEL_WIDTH, "", low, plot->step_unit, MAX(gap, 1), "", high,
           plot->step_unit);
}

static void print_key(Style style, char marker, const char *label)
{
    g_autofree char *shown = text_escape(label);
    printf("%*s  ", LABEL_WIDTH, "");
    print_styled(stdout, style, (char[]){marker, '\0'});
    printf(" %s\n", shown);
}

void plot_print(const Plot *plot)
{
    Canvas canvas = {.width = canvas_width(), .has_braille = takes_braille()};
    measure(&canvas, plot);
    bool has_not_finite = false;
    for (size_t line = 0; line < plot->count; line++) {
        has_not_finite |= draw_line(&canvas, line, plot->lines[line].points);
        if (canvas.has_braille && plot->count > 1)
            add_markers(&canvas, line, plot->count);
    }
    g_autofree char *title = text_escape(plot->title);
    print_styled(stdout, STYLE_BOLD, title);
    putchar('\n');
    for (int row = 0; row < HEIGHT; row++)
        print_row(&canvas, plot, row);
    print_steps(&canvas, plot);
    for (size_t line = 0; plot->count > 1 && line < plot->count; line++)
        print_key(colour_of(line), markers[line], plot->lines[line].label);
    if (has_not_finite)
        print_key(STYLE_PLAIN, NOT_FINITE_MARK, "NaN or infinite");
    putchar('\n');
}
