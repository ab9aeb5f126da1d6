#include "data/sample.h"

#include <string.h>

static Slot slot_allocate(const SlotType *type, size_t samples, int64_t rows, int64_t entries)
{
    Slot slot = {.form = type->form, .width = type->width};
    if (type->is_sequence)
        slot.starts = g_new0(int32_t, samples + 1);
    if (type->form == FORM_NUMBERS) {
        slot.numbers = g_new(float, rows * type->width + 1);
    } else if (type->form == FORM_IDS) {
        slot.ids = g_new(int32_t, rows + 1);
    } else {
        slot.row_starts = g_new0(int32_t, rows + 1);
        slot.ids = g_new(int32_t, entries + 1);
        slot.numbers = type->has_values ? g_new(float, entries + 1) : NULL;
    }
    return slot;
}

/* Both return the word after what they took. */
static const Word *append_sparse_row(Slot *slot, int64_t row, const Word *word)
{
    int32_t end = slot->row_starts[row + 1] = slot->row_starts[row] + word++->whole;
    for (int32_t entry = slot->row_starts[row]; entry < end; entry++) {
        slot->ids[entry] = word++->whole;
        if (slot->numbers)
            slot->numbers[entry] = word++->number;
    }
    return word;
}

static const Word *append_rows(Slot *slot, const Word *word)
{
    int64_t first = slot->rows;
    int64_t count = word[SLOT_ROWS].whole;
    word += SLOT_HEADER;
    slot->rows += count;
    if (slot->form == FORM_NUMBERS) {
        memcpy(slot->numbers + first * slot->width, word, count * slot->width * sizeof(Word));
        return word + count * slot->width;
    }
    if (slot->form == FORM_IDS) {
        memcpy(slot->ids + first, word, count * sizeof(Word));
        return word + count;
    }
    for (int64_t row = first; row < slot->rows; row++)
        word = append_sparse_row(slot, row, word);
    return word;
}

/* Moves each sample's cursor past the slot. */
static bool assemble_slot(const SlotType *type, const Word **cursors, size_t count, Slot *ret_slot,
                          GError **error)
{
    int64_t rows = 0;
    int64_t entries = 0;
    for (size_t index = 0; index < count; index++) {
        rows += cursors[index][SLOT_ROWS].whole;
        entries += cursors[index][SLOT_ENTRIES].whole;
    }
    if (MAX(rows, entries) >= INT32_MAX)
        return error_set(error, ERROR_TOO_LARGE, "a batch of '%s' has 2^31 rows or entries; lower batch_size",
                         type->name);
    *ret_slot = slot_allocate(type, count, rows, entries);
    for (size_t index = 0; index < count; index++) {
        cursors[index] = append_rows(ret_slot, cursors[index]);
        if (ret_slot->starts)
            ret_slot->starts[index + 1] = (int32_t)ret_slot->rows;
    }
    return true;
}

Batch *batch_assemble(SlotTypes types, const Sample *const *samples, size_t count, GError **error)
{
    g_autofree const Word **cursors = g_new(const Word *, count);
    for (size_t index = 0; index < count; index++)
        cursors[index] = samples[index]->words;
    g_autoptr(Batch) batch = g_new(Batch, 1);
    *batch = (Batch){(int64_t)count, types.count, g_new0(Slot, types.count)};
    for (size_t index = 0; index < types.count; index++) {
        if (!assemble_slot(&types.items[index], cursors, count, &batch->slots[index], error))
            return NULL;
    }
    return g_steal_pointer(&batch);
}
