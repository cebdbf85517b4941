#include "agent/settings/signals.h"

#include <signal.h>
#include <string.h>

#define FIRST_REAL_TIME (__SIGRTMIN + 2)
#define LAST_REAL_TIME __SIGRTMAX

// clang-format off
#define NAMED(name) {#name, SIG##name}
static const struct {
    char name[7];
    unsigned char number;
} names[] = {
    NAMED(HUP),  NAMED(INT),  NAMED(QUIT),   NAMED(ILL),  NAMED(TRAP),  NAMED(ABRT), NAMED(BUS),  NAMED(FPE),
    NAMED(KILL), NAMED(USR1), NAMED(SEGV),   NAMED(USR2), NAMED(PIPE),  NAMED(ALRM), NAMED(TERM), NAMED(STKFLT),
    NAMED(CHLD), NAMED(CONT), NAMED(STOP),   NAMED(TSTP), NAMED(TTIN),  NAMED(TTOU), NAMED(URG),  NAMED(XCPU),
    NAMED(XFSZ), NAMED(PROF), NAMED(VTALRM), NAMED(IO),   NAMED(WINCH), NAMED(PWR),  NAMED(SYS),  NAMED(POLL),
    NAMED(IOT),  {"RTMIN", FIRST_REAL_TIME}, {"RTMAX", LAST_REAL_TIME},
};
// clang-format on

static bool take_prefix(const char **text, size_t *length, const char *prefix)
{
    size_t size = strlen(prefix);
    if (*length <= size || !sw_is_word(*text, size, prefix, size))
        return false;
    *text += size;
    *length -= size;
    return true;
}

/* Anything but one or two digits gives a number too large for a signal. */
static int small_number(const char *text, size_t length)
{
    int number = 0;
    for (size_t i = 0; i < length; i++) {
        if (length > 2 || text[i] < '0' || text[i] > '9')
            return 100;
        number = number * 10 + text[i] - '0';
    }
    return number;
}

static int real_time(int number)
{
    return number >= FIRST_REAL_TIME && number <= LAST_REAL_TIME ? number : -1;
}

int sw_signal_parse(const char *text, size_t length)
{
    take_prefix(&text, &length, "-");
    take_prefix(&text, &length, "SIG");
    if (take_prefix(&text, &length, "RTMIN+"))
        return real_time(FIRST_REAL_TIME + small_number(text, length));
    if (take_prefix(&text, &length, "RTMAX-"))
        return real_time(LAST_REAL_TIME - small_number(text, length));
    int number = small_number(text, length);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].number == number || sw_is_word(text, length, names[i].name, strlen(names[i].name)))
            return names[i].number;
    return real_time(number);
}

void sw_signal_format(int number, struct sw_phrase *out)
{
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].number == number) {
            sw_phrase_add(out, names[i].name);
            return;
        }
    sw_phrase_add(out, "RTMIN+");
    sw_phrase_add_number(out, (uint64_t)(number - FIRST_REAL_TIME));
}
