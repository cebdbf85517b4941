#include "analyzers/read/elf/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "analyzers/base/memory.h"

struct output {
    char text[SW_NAME_MAX + sizeof "..."];
    size_t length;
    jmp_buf full;
};

static bool ends_with(const char *text, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length >= size && memcmp(text + length - size, ending, size) == 0;
}

static size_t starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

/* The length without one trailing suffix. Dots alone mean nothing: Go and Rust names are full of them. */
static size_t without_suffix(const char *name, size_t length)
{
    static const char *const bare[] = {".cold", ".localalias"};
    static const char *const numbered[] = {".isra", ".constprop", ".part",  ".lto_priv",
                                           ".llvm", ".__uniq",    ".clone", ".specialized"};
    for (size_t i = 0; i < SW_COUNT_OF(bare); i++)
        if (ends_with(name, length, bare[i]))
            return length - strlen(bare[i]);
    size_t digits = length;
    while (digits > 0 && isdigit((unsigned char)name[digits - 1]))
        digits--;
    if (digits == length || !ends_with(name, digits, "."))
        return length;
    for (size_t i = 0; i < SW_COUNT_OF(numbered); i++)
        if (ends_with(name, digits - 1, numbered[i]))
            return digits - 1 - strlen(numbered[i]);
    return digits - 1;
}

static char *without_suffixes(const char *symbol)
{
    size_t length = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
    for (size_t shorter; (shorter = without_suffix(symbol, length)) < length && shorter > 0;)
        length = shorter;
    return sw_copy(symbol, length);
}

/* A short symbol can expand exponentially, and jumping out is the only way to stop the demangler. */
static void append(const char *text, size_t size, void *context)
{
    struct output *output = context;
    size_t room = SW_NAME_MAX - output->length;
    memcpy(output->text + output->length, text, size < room ? size : room);
    output->length += size < room ? size : room;
    output->text[output->length] = '\0';
    if (size > room)
        longjmp(output->full, 1);
}

static void demangle(const char *symbol, struct output *output)
{
    if (setjmp(output->full)) {
        memcpy(output->text + output->length, "...", sizeof "...");
        return;
    }
    /* Rust's older mangling is also valid C++ mangling, so it goes first. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output))
        return;
    output->length = 0;
    if (cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, output))
        return;
    output->length = 0;
    append(symbol, strlen(symbol), output);
}

/* If `rest`, which follows a ')', is qualifiers and then "::", returns where the "::" is. */
static const char *scope_after_parameters(const char *rest)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < SW_COUNT_OF(qualifiers); i++)
        rest += starts_with(rest, qualifiers[i]);
    return starts_with(rest, "::") ? rest : NULL;
}

/* Where the parameter list that ends the text begins, or `length` if these brackets are something else. */
static size_t parameters_start(const char *text, size_t length)
{
    if (ends_with(text, length, "(anonymous namespace)") || ends_with(text, length, "operator()"))
        return length;
    int depth = 0;
    for (size_t at = length; at-- > 1;) {
        depth += (text[at] == ')') - (text[at] == '(');
        if (depth == 0)
            return strchr(" :<", text[at - 1]) ? length : at;
    }
    return length;
}

/* The demangler leaves the parameters of an enclosing function, as in "next_id(int) const::lock". */
static void tidy(char *name)
{
    size_t length = 0;
    for (const char *from = name; *from;) {
        if (starts_with(from, "[abi:") && strchr(from, ']')) {
            from = strchr(from, ']') + 1;
            continue;
        }
        name[length++] = *from++;
        const char *scope = name[length - 1] == ')' ? scope_after_parameters(from) : NULL;
        if (scope) {
            length = parameters_start(name, length);
            from = scope;
        }
    }
    name[length] = '\0';
}

char *sw_plain_name(const char *symbol)
{
    char *bare = without_suffixes(symbol);
    struct output output = {.length = 0};
    demangle(bare, &output);
    if (starts_with(bare, "_Z"))
        tidy(output.text);
    free(bare);
    return sw_copy_text(output.text);
}
