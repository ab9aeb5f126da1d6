#include "model/batch.h"

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    for (size_t index = 0; index < batch->slot_count; index++) {
        g_free(batch->slots[index].starts);
        g_free(batch->slots[index].numbers);
        g_free(batch->slots[index].ids);
        g_free(batch->slots[index].row_starts);
    }
    g_free(batch->slots);
    g_free(batch);
}
