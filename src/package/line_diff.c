#include "package/line_diff.h"

enum {
    CONTEXT = 3, /* lines */
    /* Of edits among the lines that both texts have. Memory grows with its square: 8 MB. */
    DISTANCE_LIMIT = 2000,
};

typedef struct Line {
    Bytes text; /* with its line end, if it has one */
    guint hash;
    bool is_changed;
} Line;

typedef struct Side {
    Line *lines;
    int count;
} Side;

/* The lines that the search has to place. */
typedef struct Search {
    Line **before;
    Line **after;
    int before_count;
    int after_count;
    int *reach; /* for each distance and diagonal, how many old lines its best path has passed */
} Search;

typedef struct Place {
    int before;
    int after;
} Place;

static Side split(Bytes text)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    for (size_t start = 0, end = 0; start < text.size; start = end) {
        guint hash = 0;
        do
            hash = hash * 33 + text.data[end];
        while (text.data[end++] != '\n' && end < text.size);
        g_array_append_vals(lines, &(Line){{text.data + start, end - start}, hash, false}, 1);
    }
    int count = (int)lines->len;
    return (Side){(Line *)(void *)g_array_free(lines, FALSE), count};
}

static bool are_equal(const Line *one, const Line *other)
{
    return one->hash == other->hash && one->text.size == other->text.size &&
           memcmp(one->text.data, other->text.data, one->text.size) == 0;
}

/* Marks the lines between `first` and `end` as changed, and lists those that the other side may have too. */
static Line **list_shared(Side side, int first, int end, Side other, int *ret_count)
{
    g_autoptr(GHashTable) hashes = g_hash_table_new(NULL, NULL);
    for (int index = 0; index < other.count; index++)
        g_hash_table_add(hashes, GUINT_TO_POINTER(other.lines[index].hash));
    GPtrArray *shared = g_ptr_array_new();
    for (int index = first; index < end; index++) {
        side.lines[index].is_changed = true;
        if (g_hash_table_contains(hashes, GUINT_TO_POINTER(side.lines[index].hash)))
            g_ptr_array_add(shared, &side.lines[index]);
    }
    *ret_count = (int)shared->len;
    return (Line **)g_ptr_array_free(shared, FALSE);
}

/* A diagonal is the number of old lines passed less that of new ones, and is as even or odd as the distance.
 */
static int *reach_at(const Search *search, int distance, int diagonal)
{
    return &search->reach[distance * (distance + 1) / 2 + (diagonal + distance) / 2];
}

static int previous_diagonal(const Search *search, int distance, int diagonal)
{
    bool adds =
        diagonal == -distance || (diagonal != distance && *reach_at(search, distance - 1, diagonal - 1) <
                                                              *reach_at(search, distance - 1, diagonal + 1));
    return adds ? diagonal + 1 : diagonal - 1;
}

/* How many old lines the path has passed just after its last edit. */
static int reach_of_edit(const Search *search, int distance, int diagonal)
{
    if (distance == 0)
        return 0;
    int previous = previous_diagonal(search, distance, diagonal);
    return *reach_at(search, distance - 1, previous) + (previous < diagonal);
}

/* The least number of edits, or -1 if that is beyond the bounds. */
static int find_distance(Search *search, int64_t *effort)
{
    for (int distance = 0; distance <= DISTANCE_LIMIT && *effort > 0; distance++) {
        for (int diagonal = -distance; diagonal <= distance; diagonal += 2) {
            int start = reach_of_edit(search, distance, diagonal);
            int before = start;
            while (before < search->before_count && before - diagonal < search->after_count &&
                   are_equal(search->before[before], search->after[before - diagonal]))
                before++;
            *effort -= 1 + before - start;
            *reach_at(search, distance, diagonal) = before;
            if (before == search->before_count && before - diagonal == search->after_count)
                return distance;
        }
    }
    return -1;
}

static void unmark_common_lines(Search *search, int64_t *effort)
{
    size_t most = (size_t)MIN(search->before_count + search->after_count, DISTANCE_LIMIT) + 1;
    g_autofree int *reach = search->reach = g_new(int, most *(most + 1) / 2);
    int diagonal = search->before_count - search->after_count;
    for (int distance = find_distance(search, effort); distance >= 0; distance--) {
        for (int before = reach_of_edit(search, distance, diagonal);
             before < *reach_at(search, distance, diagonal); before++) {
            search->before[before]->is_changed = false;
            search->after[before - diagonal]->is_changed = false;
        }
        if (distance > 0)
            diagonal = previous_diagonal(search, distance, diagonal);
    }
}

static void mark_changes(Side before, Side after, int64_t *effort)
{
    int first = 0;
    Place end = {before.count, after.count};
    while (first < end.before && first < end.after && are_equal(&before.lines[first], &after.lines[first]))
        first++;
    while (first < end.before && first < end.after &&
           are_equal(&before.lines[end.before - 1], &after.lines[end.after - 1])) {
        end.before--;
        end.after--;
    }
    Search search = {0};
    g_autofree Line **before_shared = search.before =
        list_shared(before, first, end.before, after, &search.before_count);
    g_autofree Line **after_shared = search.after =
        list_shared(after, first, end.after, before, &search.after_count);
    unmark_common_lines(&search, effort);
}

static bool is_changed(Side side, int index)
{
    return index < side.count && side.lines[index].is_changed;
}

static int count_common(Side before, Side after, Place place)
{
    int count = 0;
    while (place.before + count < before.count && !is_changed(before, place.before + count) &&
           !is_changed(after, place.after + count))
        count++;
    return count;
}

static bool is_at_end(Side before, Side after, Place place)
{
    return place.before == before.count && place.after == after.count;
}

static Place advance(Place place, int count)
{
    return (Place){place.before + count, place.after + count};
}

/* From a change to the end of its hunk, which takes in the changes that are near. */
static Place find_hunk_end(Side before, Side after, Place place)
{
    for (;;) {
        while (is_changed(before, place.before))
            place.before++;
        while (is_changed(after, place.after))
            place.after++;
        int common = count_common(before, after, place);
        if (common > 2 * CONTEXT || is_at_end(before, after, advance(place, common)))
            return advance(place, MIN(common, CONTEXT));
        place = advance(place, common);
    }
}

static void append_line(GString *patch, char mark, const Line *line)
{
    g_string_append_c(patch, mark);
    g_string_append_len(patch, (const char *)line->text.data, (gssize)line->text.size);
    if (line->text.data[line->text.size - 1] != '\n')
        g_string_append(patch, "\n\\ No newline at end of file\n");
}

static void append_hunk(GString *patch, Side before, Side after, Place place, Place end, LineCounts *counts)
{
    /* An empty range is named by the line before it. */
    g_string_append_printf(patch, "@@ -%d,%d +%d,%d @@\n", place.before + (end.before > place.before),
                           end.before - place.before, place.after + (end.after > place.after),
                           end.after - place.after);
    while (place.before < end.before || place.after < end.after) {
        if (is_changed(before, place.before)) {
            append_line(patch, '-', &before.lines[place.before++]);
            counts->removed++;
        } else if (is_changed(after, place.after)) {
            append_line(patch, '+', &after.lines[place.after++]);
            counts->added++;
        } else {
            append_line(patch, ' ', &before.lines[place.before]);
            place = advance(place, 1);
        }
    }
}

LineCounts line_diff(Bytes before_text, Bytes after_text, int64_t *effort, GString *patch)
{
    Side before = split(before_text);
    Side after = split(after_text);
    mark_changes(before, after, effort);
    LineCounts counts = {0};
    for (Place place = {0};;) {
        int common = count_common(before, after, place);
        Place change = advance(place, common);
        if (is_at_end(before, after, change))
            break;
        place = find_hunk_end(before, after, change);
        append_hunk(patch, before, after, advance(change, -MIN(common, CONTEXT)), place, &counts);
    }
    g_free(before.lines);
    g_free(after.lines);
    return counts;
}
