#include "runner/task/values.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "runner/gang/network.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/datasets.h"
#include "runner/task/devices.h"
#include "wire/device.h"
#include "wire/gang.h"
#include "wire/message.h"
#include "wire/plan.h"

const char *find_shell(void)
{
    static const char *const places[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    for (size_t index = 0; index < sizeof places / sizeof *places; index++)
        if (access(places[index], X_OK) == 0)
            return places[index];
    return "/bin/sh";
}

/* Takes NULL. */
static void append_text(Buffer *text, const char *piece)
{
    if (piece)
        buffer_append(text, piece, strlen(piece));
}

static void append_number(Buffer *text, Bytes field)
{
    AUTO_FREE char *digits = field.size ? text_format("%" PRId64, number_of_field(field)) : NULL;
    append_text(text, digits);
}

static void append_hosts(Buffer *text, const Roster *roster)
{
    for (int64_t rank = 0; rank < roster->size; rank++) {
        append_text(text, rank > 0 ? "," : "");
        append_text(text, message_text(roster->members[rank], MEMBER_HOST));
    }
}

static void append_endpoint(Buffer *text, const char *address, Bytes port)
{
    bool needs_brackets = strchr(address, ':');
    append_text(text, needs_brackets ? "[" : "");
    append_text(text, address);
    append_text(text, needs_brackets ? "]:" : ":");
    append_number(text, port);
}

static void append_interface(Buffer *text, const char *address)
{
    AUTO_FREE char *name = network_interface_of(address);
    append_text(text, name);
}

static void append_unique_address(Buffer *text, const Roster *roster, int64_t rank)
{
    const char *address = message_text(roster_member(roster, rank), MEMBER_ADDRESS);
    int64_t first = 0;
    while (first < rank && strcmp(message_text(roster_member(roster, first), MEMBER_ADDRESS), address) != 0)
        first++;
    AUTO_FREE char *suffix = first < rank ? text_format("-%" PRId64, rank) : NULL;
    append_text(text, address);
    append_text(text, suffix);
}

/* Of a list with commas, which may be NULL. */
static void append_item(Buffer *text, const char *list, int64_t index)
{
    for (; list && index > 0; index--)
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    if (list)
        buffer_append(text, list, strcspn(list, ","));
}

static Bytes indexed_field(Bytes member, unsigned tag, Bytes reference)
{
    return message_bytes_at(member, tag, message_number(reference, REFERENCE_INDEX));
}

static void append_about_task(Buffer *text, ValuePart kind, Bytes reference, const Facts *facts)
{
    bool is_about_other = message_has(reference, REFERENCE_RANK);
    int64_t rank = is_about_other ? message_number(reference, REFERENCE_RANK) : facts->rank;
    Bytes member = roster_member(&facts->roster, rank);
    const char *address = message_text(member, MEMBER_ADDRESS);
    if (kind == VALUE_HOST)
        append_text(text, message_text(member, MEMBER_HOST));
    else if (kind == VALUE_ADDRESS)
        append_text(text, address);
    else if (kind == VALUE_UNIQUE_ADDRESS)
        append_unique_address(text, &facts->roster, rank);
    else if (kind == VALUE_INTERFACE)
        append_interface(text, address);
    else if (kind == VALUE_PORT)
        append_number(text, indexed_field(member, MEMBER_PORT, reference));
    else if (kind == VALUE_ENDPOINT)
        append_endpoint(text, address, indexed_field(member, MEMBER_PORT, reference));
    else if (kind == VALUE_DEVICE)
        append_number(text, message_bytes(indexed_field(member, MEMBER_DEVICE, reference), DEVICE_ID));
    else if (kind == VALUE_DEVICE_ADDRESS)
        append_text(text, message_text(indexed_field(member, MEMBER_DEVICE, reference), DEVICE_ADDRESS));
}

static void append_part(Buffer *text, ValuePart kind, Bytes part, const Facts *facts)
{
    switch (kind) {
    case VALUE_LITERAL:
        buffer_append(text, part.data, strnlen((const char *)part.data, part.size));
        break;
    case VALUE_SCRATCH:
        append_text(text, facts->scratch);
        break;
    case VALUE_METRICS:
        append_text(text, facts->metrics ? facts->metrics : "/dev/null");
        break;
    case VALUE_SHELL:
        append_text(text, find_shell());
        break;
    case VALUE_RUNNER:
        append_text(text, program_path());
        break;
    case VALUE_DEVICE_MASK:
        append_text(text, devices_mask());
        break;
    case VALUE_DEVICE_IN_MASK:
        append_item(text, devices_mask(), message_number(part, REFERENCE_INDEX));
        break;
    case VALUE_DEVICE_IDS:
        append_text(text, devices_ids());
        break;
    case VALUE_DATASET:
        append_text(text, datasets_place(message_number(part, REFERENCE_INDEX)));
        break;
    case VALUE_HOSTS:
        append_hosts(text, &facts->roster);
        break;
    default:
        append_about_task(text, kind, part, facts);
    }
}

void value_expand(Buffer *text, Bytes value, const Facts *facts)
{
    unsigned kind = 0;
    for (Bytes part; message_next(&value, &kind, &part);)
        append_part(text, (ValuePart)kind, part, facts);
}
