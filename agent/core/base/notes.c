#include "agent/core/base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/base/base.h"

#define MAX_NOTES 48U

static struct note {
    atomic_bool ready;
    enum sw_note_kind kind;
    char text[300];
} notes[MAX_NOTES + 1];
static atomic_uint note_count;

void sw_note(enum sw_note_kind kind, const char *format, ...)
{
    char text[sizeof notes[0].text];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    unsigned position = atomic_load(&note_count);
    for (unsigned i = 0; i < position; i++)
        if (notes[i].ready && strcmp(notes[i].text, text) == 0)
            return;
    /* The last place is kept for the note that must not be lost. */
    do {
        if (position >= MAX_NOTES + (kind == SW_NOTE_AGENT_OFF))
            return;
    } while (!atomic_compare_exchange_weak(&note_count, &position, position + 1));
    notes[position].kind = kind;
    memcpy(notes[position].text, text, sizeof text);
    notes[position].ready = true;
}

const char *sw_note_at(unsigned position, enum sw_note_kind *kind)
{
    if (position > MAX_NOTES || !notes[position].ready)
        return NULL;
    *kind = notes[position].kind;
    return notes[position].text;
}
