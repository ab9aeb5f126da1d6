#include "runner/task/snapshot.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/message.h"

int snapshot_print(void)
{
    AUTO_BUFFER snapshot = {0};
    for (char **variable = environ; *variable; variable++)
        message_add_text(&snapshot, SNAPSHOT_VARIABLE, *variable);
    message_add_number(&snapshot, SNAPSHOT_UMASK, umask(0));
    AUTO_FREE char *folder = getcwd(NULL, 0);
    message_add_text(&snapshot, SNAPSHOT_FOLDER, folder);

    static const char digits[] = "0123456789abcdef";
    AUTO_BUFFER line = {0};
    for (size_t index = 0; index < snapshot.size; index++)
        buffer_append(&line, (char[]){digits[snapshot.data[index] >> 4], digits[snapshot.data[index] & 15]},
                      2);
    return write_all(STDOUT_FILENO, buffer_bytes(&line)) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int digit_value(uint8_t digit)
{
    return (digit <= '9' ? digit - '0' : digit - 'a' + 10) & 15;
}

void snapshot_decode(Buffer *line)
{
    Buffer snapshot = {0};
    for (size_t index = 0; index + 1 < line->size; index += 2)
        buffer_append_number(
            &snapshot, 1,
            (uint64_t)(digit_value(line->data[index]) << 4 | digit_value(line->data[index + 1])));
    if (!message_optional_text(buffer_bytes(&snapshot), SNAPSHOT_FOLDER))
        buffer_clear(&snapshot);
    buffer_clear(line);
    *line = snapshot;
}
