/* Aligned columns. Cells are escaped, and measured as a terminal draws them: a Chinese character is two wide.
 */
#pragma once

#include "cli/output.h"

typedef struct Table Table;

Table *table_new(void);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* A whole row, from titles with spaces between them. */
void table_add_header(Table *table, const char *titles);
void table_add(Table *table, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Frees `text`; NULL is shown as a dash. */
void table_take(Table *table, Style style, char *text);
void table_end_row(Table *table);
/* A whole row of a name and its value, which is freed. Without a value there is no row. */
void table_take_field(Table *table, const char *name, char *value);

/* Cuts the cell that was added last to this many columns. */
void table_cut_cell(Table *table, size_t width);
/* Leaves a column out of the rows so far. It is counted from 0, and is last in no row. */
void table_hide_column(Table *table, size_t column);
/* Cuts each row's last cell so that the row fits a terminal, if the table is printed to one. */
void table_fit_terminal(Table *table);
void table_print(Table *table, FILE *stream);
