#include "agent/watch/rules/last_words.h"

#include <gnu/libc-version.h>
#include <string.h>

#include "agent/core/calls/panic_text.h"
#include "agent/core/glibc/abort_message.h"
#include "agent/core/glibc/thread_locals.h"
#include "agent/core/threads/fatal.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/writer.h"

#define PANIC_TO_ABORT (5 * SW_SECOND) /* a backtrace may be printed in between */
#define MAX_TLS_MODULES 128U
#define TLS_WORDS_SEARCHED 128U
#define MAX_BASES 16

/* The header that libstdc++ puts before a thrown object, after the Itanium C++ ABI. */
struct exception_header {
    uintptr_t type; /* in a dependent exception, which rethrow_exception makes: the thrown object */
    uintptr_t unused[9];
    uint64_t exception_class;
    uintptr_t unwinder[3];
};
#define PRIMARY_CLASS 0x474e5543432b2b00ULL /* "GNUCC++" */
#define DEPENDENT_CLASS (PRIMARY_CLASS | 1)

static uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    return sw_read_memory(&word, address, sizeof word) == sizeof word ? word : 0;
}

static void read_text(char *out, size_t size, uintptr_t address)
{
    out[address ? sw_read_memory(out, address, size - 1) : 0] = '\0';
}

static bool is_named(uintptr_t type, const char *wanted)
{
    char name[64];
    read_text(name, sizeof name, word_at(type + sizeof type));
    return strcmp(name, wanted) == 0;
}

/* The type_info of the base class that lies at the start of the object, or 0. */
static uintptr_t first_base(uintptr_t type)
{
    uintptr_t own_type = word_at(word_at(type) - sizeof type);
    if (is_named(own_type, "N10__cxxabiv120__si_class_type_infoE"))
        return word_at(type + 2 * sizeof type);
    /* The low byte of a base's offset holds flags. */
    if (is_named(own_type, "N10__cxxabiv121__vmi_class_type_infoE") &&
        !(word_at(type + 4 * sizeof type) >> 8))
        return word_at(type + 3 * sizeof type);
    return 0;
}

/* Where the text of what() is, for the types that are known to keep one; else 0. */
static uintptr_t text_of(uintptr_t object, uintptr_t type)
{
    if (is_named(type, "PKc"))
        return word_at(object);
    for (int depth = 0; type && depth < MAX_BASES; depth++, type = first_base(type))
        if (is_named(type, "St13runtime_error") || is_named(type, "St11logic_error"))
            return word_at(object + sizeof object);
    return 0;
}

/* The object that the thread has caught last and not finished with, or 0. std::terminate counts as a catch.
 * The runtime's pointer to it is a thread-local variable without a symbol, so it is told by its target. */
static uintptr_t current_exception(uintptr_t thread)
{
    uintptr_t block, words[TLS_WORDS_SEARCHED];
    for (size_t module = 1; module <= MAX_TLS_MODULES && sw_thread_locals_of(thread, module, &block);
         module++) {
        size_t count = block + 1 > 1 ? sw_read_memory(words, block, sizeof words) / sizeof *words : 0;
        for (size_t i = 0; i < count; i++) {
            struct exception_header header;
            if (!words[i] || words[i] % 16 ||
                sw_read_memory(&header, words[i], sizeof header) != sizeof header)
                continue;
            if (header.exception_class == PRIMARY_CLASS)
                return words[i] + sizeof header;
            if (header.exception_class == DEPENDENT_CLASS)
                return header.type;
        }
    }
    return 0;
}

static bool read_exception(struct sw_last_words_head *words)
{
    uintptr_t object = sw_death.thread ? current_exception(sw_death.thread->handle) : 0;
    uintptr_t type = object ? word_at(object - sizeof(struct exception_header)) : 0;
    if (!type)
        return false;
    words->source = SW_WORDS_OF_EXCEPTION;
    read_text(words->type, sizeof words->type, word_at(type + sizeof type));
    read_text(words->text, sizeof words->text, text_of(object, type));
    return words->type[0];
}

static bool read_abort_message(struct sw_last_words_head *words)
{
    const struct sw_loaded *libc = sw_module_at((uintptr_t)gnu_get_libc_version());
    words->source = SW_WORDS_OF_LIBC;
    read_text(words->text, sizeof words->text,
              sw_abort_message(libc ? (const struct link_map *)libc->link_map : NULL));
    return words->text[0];
}

static bool read_panic(struct sw_last_words_head *words)
{
    const struct sw_panic_text *panic = &sw_panic_text;
    if (!panic->thread || panic->thread != sw_death.thread || sw_now() > panic->time_ns + PANIC_TO_ABORT)
        return false;
    size_t size = SW_MIN(panic->size, sizeof words->text - 1);
    words->source = SW_WORDS_OF_PANIC;
    memcpy(words->text, panic->text, size);
    words->text[size] = '\0';
    return size;
}

static void clear_after_end(char *text, size_t size)
{
    size_t length = strlen(text);
    memset(text + length, 0, size - length);
}

void sw_last_words_write(uint32_t incident)
{
    static struct sw_last_words_head words;
    bool aborts = sw_death.signal == SIGABRT;
    /* Older releases of Rust abort with an illegal instruction. */
    if (!(aborts && read_abort_message(&words)) &&
        !((aborts || sw_death.signal == SIGILL) && read_panic(&words)) && !(aborts && read_exception(&words)))
        return;
    /* The memory that follows a text is the program's own business. */
    clear_after_end(words.type, sizeof words.type);
    clear_after_end(words.text, sizeof words.text);
    sw_write_record(SW_RECORD_LAST_WORDS, incident, &words, NULL, 0);
}
