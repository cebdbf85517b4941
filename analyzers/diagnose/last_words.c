#include "analyzers/diagnose/last_words.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/read/elf/demangle.h"

#define MAX_QUOTED 200 /* bytes in the first line; report.json has them all */

static void cut_at(char *text, const char *mark)
{
    char *found = strstr(text, mark);
    if (found)
        *found = '\0';
}

/* Rust prints "PLACE:\nMESSAGE\n", and before 1.73 "'MESSAGE', PLACE\n". Hints and a backtrace may follow. */
static char *message_of_panic(char *text)
{
    static const char *const trailers[] = {"\nnote: ", "\nstack backtrace:", "\nthread '",
                                           "\nfatal runtime "};
    for (size_t i = 0; i < sizeof trailers / sizeof *trailers; i++)
        cut_at(text, trailers[i]);
    if (text[0] != '\'')
        return strstr(text, ":\n") ? strstr(text, ":\n") + 2 : text;
    char *end = NULL;
    for (char *at = text + 1; (at = strstr(at, "', ")); at++)
        end = at;
    if (end)
        *end = '\0';
    return text + 1;
}

static char *quote(const char *text)
{
    size_t length = strcspn(text, "\n");
    if (length > MAX_QUOTED)
        for (length = MAX_QUOTED; length && (text[length] & 0xc0) == 0x80;)
            length--;
    return sw_format("\"%.*s%s\"", (int)length, text, text[length] ? "..." : "");
}

/* The demangler takes symbols, so it is given the symbol of the type's name. */
static char *type_name(const char *mangled)
{
    static const char prefix[] = "typeinfo name for ";
    SW_AUTO_FREE char *symbol = sw_format("_ZTS%s", mangled + (mangled[0] == '*'));
    SW_AUTO_FREE char *name = sw_plain_name(symbol);
    return sw_copy_text(strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : mangled);
}

/* The language ends a program through std::terminate; any other abort came from a handler's own code. */
static bool is_uncaught(const struct sw_trace *trace)
{
    for (size_t i = 0; i < trace->depth; i++)
        if (strcmp(trace->frames[i].function->name, "std::terminate") == 0)
            return true;
    return false;
}

char *sw_explain_last_words(struct sw_diagnosis *diagnosis, const struct sw_trace *trace)
{
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_LAST_WORDS);
    const struct sw_last_words_head *words = evidence ? evidence->head : NULL;
    if (!words || words->source > SW_WORDS_OF_PANIC)
        return NULL;
    SW_AUTO_FREE char *copy = sw_format("%.*s", (int)sizeof words->text, words->text);
    char *text = words->source == SW_WORDS_OF_PANIC ? message_of_panic(copy) : copy;
    for (size_t length = strlen(text); length && text[length - 1] == '\n';)
        text[--length] = '\0';
    static const char *const sources[] = {"libc", "exception", "panic"};
    sw_json_set_text(diagnosis->details, "message", *text ? text : NULL);
    sw_json_set_text(diagnosis->details, "message_from", sources[words->source]);
    SW_AUTO_FREE char *quoted = quote(text);
    if (words->source == SW_WORDS_OF_LIBC)
        return sw_format("an abort by the C library, %s", quoted);
    if (words->source == SW_WORDS_OF_PANIC)
        return sw_format("an abort after a Rust panic, %s", quoted);
    SW_AUTO_FREE char *mangled = sw_format("%.*s", (int)sizeof words->type, words->type);
    SW_AUTO_FREE char *type = type_name(mangled);
    sw_json_set_text(diagnosis->details, "exception_type", type);
    return sw_format("%s C++ exception of type %s%s%s",
                     is_uncaught(trace) ? "an uncaught" : "an abort during a", type, *text ? ", " : "",
                     *text ? quoted : "");
}
