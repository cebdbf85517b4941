#include "agent/core/calls/count_files.h"

/* The count is field 20, and the name field 2. A name may hold ')' and spaces, but is too short for this
 * many.
 */
#define SPACES_AFTER_NAME 18

struct sw_count_file sw_count_files[SW_MAX_COUNT_DESCRIPTOR];
static _Atomic unsigned used;

void sw_count_file_set(int fd, enum sw_count_format format)
{
    if ((unsigned)fd >= SW_MAX_COUNT_DESCRIPTOR)
        return;
    sw_count_files[fd].progress = 0;
    SW_POKE(sw_count_files[fd].format, (uint8_t)format);
    if ((unsigned)fd >= used)
        used = (unsigned)fd + 1;
}

void sw_count_files_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < used; fd++)
        sw_count_file_forget((int)fd);
}

/* Each step returns whether the count follows the letter. */
static bool step_in_stat(uint8_t *progress, char letter)
{
    if (letter == ')')
        *progress = 1;
    else if (letter == ' ' && *progress && *progress <= SPACES_AFTER_NAME)
        ++*progress;
    return *progress > SPACES_AFTER_NAME;
}

static const char label[] = "Threads:\t";

static bool step_in_status(uint8_t *progress, char letter)
{
    *progress = letter == label[*progress] ? (uint8_t)(*progress + 1) : letter == label[0];
    return !label[*progress];
}

#define AT_COUNT UINT8_MAX

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

char *sw_count_file_scan(struct sw_count_file *file, char *text, size_t size)
{
    char *count = NULL;
    uint8_t progress = file->progress;
    bool in_stat = file->format == SW_COUNT_STAT;
    for (size_t at = 0; at < size; at++) {
        /* The program has gone back to the start, and what seemed to be the count was not. */
        if (in_stat && text[at] == '(') {
            progress = 0;
            count = NULL;
        }
        if (progress == AT_COUNT) {
            progress = 0;
            if (is_digit(text[at]) && (at + 1 == size || !is_digit(text[at + 1])))
                count = text + at;
        }
        if (in_stat ? step_in_stat(&progress, text[at]) : step_in_status(&progress, text[at]))
            progress = AT_COUNT;
    }
    file->progress = progress;
    return count;
}
