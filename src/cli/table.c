#include "cli/table.h"

#include <string.h>

#include "base/text.h"

#define ELLIPSIS "..."

enum {
    COLUMN_GAP = 2,
    NARROWEST_CUT = 20, /* below this, a row that wraps tells more than one that is cut */
};

typedef struct Cell {
    char *text;
    Style style;
    bool is_hidden;
    size_t column;
} Cell;

struct Table {
    GArray *cells; /* row after row */
    size_t next_column;
    size_t column_count;
    bool fits_terminal;
};

static size_t character_width(const char *text)
{
    if (g_ascii_isprint(*text))
        return 1;
    gunichar character = g_utf8_get_char(text);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

static size_t cell_width(const Cell *cell)
{
    size_t width = 0;
    for (const char *text = cell->text; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

static void cell_cut(Cell *cell, size_t width)
{
    if (cell_width(cell) <= width)
        return;
    char *end = cell->text;
    for (size_t used = strlen(ELLIPSIS); used + character_width(end) <= width; end = g_utf8_next_char(end))
        used += character_width(end);
    *end = '\0';
    g_autofree char *kept = cell->text;
    cell->text = g_strconcat(kept, ELLIPSIS, NULL);
}

static void cell_clear(void *cell)
{
    g_free(((Cell *)cell)->text);
}

Table *table_new(void)
{
    Table *table = g_new0(Table, 1);
    table->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_array_set_clear_func(table->cells, cell_clear);
    return table;
}

void table_free(Table *table)
{
    if (table)
        g_array_unref(table->cells);
    g_free(table);
}

void table_take(Table *table, Style style, char *text)
{
    Cell cell = {.text = text_escape(text ? text : "-"), .style = style, .column = table->next_column++};
    g_array_append_val(table->cells, cell);
    table->column_count = MAX(table->column_count, table->next_column);
    g_free(text);
}

void table_add(Table *table, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    table_take(table, style, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void table_end_row(Table *table)
{
    table->next_column = 0;
}

void table_add_header(Table *table, const char *titles)
{
    g_auto(GStrv) words = g_strsplit(titles, " ", -1);
    for (char **title = words; *title; title++)
        table_add(table, STYLE_BOLD, "%s", *title);
    table_end_row(table);
}

void table_take_field(Table *table, const char *name, char *value)
{
    if (!value)
        return;
    table_add(table, STYLE_BOLD, "%s", name);
    table_take(table, STYLE_PLAIN, value);
    table_end_row(table);
}

void table_cut_cell(Table *table, size_t width)
{
    cell_cut(&g_array_index(table->cells, Cell, table->cells->len - 1), width);
}

void table_hide_column(Table *table, size_t column)
{
    for (size_t index = 0; index < table->cells->len; index++) {
        Cell *cell = &g_array_index(table->cells, Cell, index);
        cell->is_hidden |= cell->column == column;
    }
}

void table_fit_terminal(Table *table)
{
    table->fits_terminal = true;
}

void table_print(Table *table, FILE *stream)
{
    Cell *cells = (Cell *)table->cells->data;
    size_t count = table->cells->len;
    g_autofree size_t *widths = g_new0(size_t, table->column_count);
    for (size_t index = 0; index < count; index++)
        widths[cells[index].column] = MAX(widths[cells[index].column], cell_width(&cells[index]));

    size_t width = terminal_width(stream);
    size_t room = table->fits_terminal ? width : 0;
    size_t used = 0;
    for (size_t index = 0; index < count; index++) {
        Cell *cell = &cells[index];
        if (cell->is_hidden)
            continue;
        bool is_last = index + 1 == count || cells[index + 1].column == 0;
        if (is_last && room >= used + NARROWEST_CUT)
            cell_cut(cell, room - used);
        print_styled(stream, width > 0 ? cell->style : STYLE_PLAIN, cell->text);
        size_t span = widths[cell->column] + COLUMN_GAP;
        if (is_last)
            fputc('\n', stream);
        else
            fprintf(stream, "%*s", (int)(span - cell_width(cell)), "");
        used = is_last ? 0 : used + span;
    }
}
