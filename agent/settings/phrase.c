#include "agent/settings/phrase.h"

#include <string.h>

struct sw_phrase sw_phrase_in(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct sw_phrase){buffer, size, 0};
}

void sw_phrase_add_bytes(struct sw_phrase *phrase, const char *bytes, size_t length)
{
    size_t room = phrase->size - 1 - phrase->length;
    if (length > room)
        length = room;
    memcpy(phrase->text + phrase->length, bytes, length);
    phrase->length += length;
    phrase->text[phrase->length] = '\0';
}

void sw_phrase_add(struct sw_phrase *phrase, const char *text)
{
    sw_phrase_add_bytes(phrase, text, strlen(text));
}

void sw_phrase_add_number(struct sw_phrase *phrase, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    sw_phrase_add_bytes(phrase, digits + first, sizeof digits - first);
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool sw_is_word(const char *text, size_t length, const char *word, size_t word_length)
{
    if (length != word_length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (lower(text[i]) != lower(word[i]))
            return false;
    return true;
}

const char *sw_skip_blanks(const char *text)
{
    for (;;) {
        if (*text == ' ' || (*text >= '\t' && *text <= '\r'))
            text++;
        else if (strncmp(text, "\u00a0", 2) == 0)
            text += 2;
        else if (strncmp(text, "\u202f", 3) == 0)
            text += 3;
        else
            return text;
    }
}
