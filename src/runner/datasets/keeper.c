#include "runner/datasets/keeper.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/datasets/notes.h"
#include "runner/datasets/stager.h"
#include "runner/system/files.h"
#include "runner/task/helpers.h"
#include "wire/message.h"
#include "wire/plan.h"

/* One dataset of the task. */
typedef struct Holding {
    Bytes staging;
    Bytes dataset;
    Slot fetched;       /* what the server has brought, if anything */
    char *fetched_path; /* as the runner reads it */
    Stager stager;      /* of the next */
    Slot cached;
    char *place;
} Holding;

static void report(KeeperField field, const char *text)
{
    AUTO_BUFFER message = {0};
    message_add_text(&message, field, text);
    helper_report(buffer_bytes(&message));
}

static void tell_progress(const char *text)
{
    report(KEEPER_PROGRESS, text);
}

static const char *name_of(const Holding *holding)
{
    return message_text(holding->dataset, DATASET_NAME);
}

/* Another task of the gang may have taken the pin away already. */
static bool find_fetched(const Holding *holding, const Shelf *shelf, SlotId *ret_id)
{
    const char *key = message_text(holding->dataset, DATASET_KEY);
    AUTO_FOLDER DIR *folder = opendir(shelf->folder);
    while (shelf_next_slot(folder, key, ret_id)) {
        if (slot_has_pin(shelf, *ret_id, message_text(holding->staging, STAGING_PIN)))
            return true;
    }
    Comparison comparison = {0};
    bool has_current = comparison_read(shelf, shelf->kind, key, &comparison);
    *ret_id = comparison.id;
    return has_current;
}

static bool hold_fetched(Holding *holding, const Shelf *shelf, Failure *failure)
{
    AUTO_BUFFER probes = {0};
    SlotId id;
    if (!find_fetched(holding, shelf, &id) || !slot_hold_ready(shelf, id, &holding->fetched, &probes))
        return fail(failure, 0, "it was fetched, but has left the cache since; submit the job again");
    slot_unpin(&holding->fetched, message_text(holding->staging, STAGING_PIN));
    holding->fetched_path = slot_data_path(&holding->fetched, shelf->folder);
    holding->place = slot_data_path(&holding->fetched, shelf->view);
    return true;
}

static bool hold_cached(Holding *holding, const char *source, Failure *failure)
{
    Shelf own = shelf_of(holding->staging, STAGING_OWN_SHELF);
    Shelf common = shelf_of(holding->staging, STAGING_COMMON_SHELF);
    bool is_common = common.folder && message_number(holding->dataset, DATASET_IS_SHARED);
    Stager *stager = &holding->stager;
    *stager = stager_for(holding->dataset, &folder_supply, is_common ? common : own, tell_progress);
    stager->source = source;
    if (stager->shelf.is_read_only) {
        stager->own_shelf = own;
        if (shelf_prepare(&own, failure) && stager_take_current(stager, &holding->cached))
            return true;
        stager->shelf = own;
    }
    return stager_obtain(stager, &holding->cached, failure);
}

/* Without room the job is slower, but it runs. */
static bool prefer_cached(Holding *holding, const char *source, Failure *failure)
{
    if (hold_cached(holding, source, failure)) {
        free(holding->place);
        holding->place = slot_data_path(&holding->cached, holding->stager.shelf.view);
        return true;
    }
    if (failure->code != ENOSPC)
        return false;
    AUTO_FREE char *text =
        text_format("dataset %s is not cached, but read where it is: %s", name_of(holding), failure->text);
    report(KEEPER_NOTICE, text);
    return true;
}

static bool find_place(Holding *holding, Failure *failure)
{
    const char *source = message_optional_text(holding->dataset, DATASET_SOURCE);
    bool is_cached = message_number(holding->dataset, DATASET_IS_CACHED);
    if (source) {
        if (access(source, R_OK) != 0)
            return fail(failure, errno, "cannot read %s", message_text(holding->dataset, DATASET_ORIGIN));
        holding->place = text_format("%s", source);
        return !is_cached || prefer_cached(holding, source, failure);
    }
    Shelf shelf = shelf_for_fetching(holding->staging);
    bool is_relayed = shelf.kind == STAGING_RELAY_SHELF;
    return hold_fetched(holding, &shelf, failure) &&
           (!is_cached || !is_relayed || prefer_cached(holding, holding->fetched_path, failure));
}

static bool link_to_place(Holding *holding, Failure *failure)
{
    const char *links = message_optional_text(holding->staging, STAGING_LINKS);
    if (!links || !holding->place)
        return true;
    AUTO_FREE char *target = holding->place;
    holding->place = path_join(links, name_of(holding));
    return symlink(target, holding->place) == 0 || fail(failure, errno, "cannot make %s", holding->place);
}

static bool provide_all(Holding *holdings, size_t count, Buffer *places, Failure *failure)
{
    for (Holding *holding = holdings; holding < holdings + count; holding++) {
        if (!find_place(holding, failure) || !link_to_place(holding, failure))
            return fail(failure, 0, "dataset %s: %s", name_of(holding), failure->text);
        message_add_text(places, KEEPER_PLACE, holding->place);
    }
    return true;
}

static void review(Holding *holding)
{
    if (!holding->cached.path || stager_review(&holding->stager, &holding->cached))
        return;
    AUTO_FREE char *text =
        text_format("the cached copy of dataset %s differs from its source; this job goes on with it, and "
                    "the next gets a new one",
                    name_of(holding));
    report(KEEPER_NOTICE, text);
}

/* What it holds goes with the process. */
void keeper_work(Bytes plan)
{
    static Holding holdings[DATASET_COUNT_LIMIT];
    Bytes staging = message_bytes(plan, PLAN_STAGING);
    size_t count = 0;
    for (Bytes rest = staging, dataset;
         count < DATASET_COUNT_LIMIT && message_take(&rest, STAGING_DATASET, &dataset);)
        holdings[count++] = (Holding){.staging = staging, .dataset = dataset};
    Failure failure;
    AUTO_BUFFER places = {0};
    /* All may read the common shelf; its slots' own modes keep them out of what is not for them. */
    (void)umask(022);
    notes_obey(staging);
    bool is_provided = provide_all(holdings, count, &places, &failure);
    notes_write(staging);
    if (!is_provided) {
        report(KEEPER_FAILURE, failure.text);
        return;
    }
    helper_report(buffer_bytes(&places));
    for (size_t index = 0; index < count; index++)
        review(&holdings[index]);
    while (read(STDIN_FILENO, &(char){0}, 1) > 0)
        continue;
}
