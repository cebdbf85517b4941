/* A reader's life, and the requests made of it. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/library/library.h"

#define NO_MEMORY "out of memory"

unsigned selfwatch_reader_version(void)
{
    return SELFWATCH_READER_VERSION;
}

const char *selfwatch_reader_type_name(enum selfwatch_event_type type)
{
    static const char *const names[] = {"all",           "process",      "end",
                                        "loss",          "note",         "counters",
                                        "sample",        "thread_start", "thread_found",
                                        "thread_rename", "thread_end",   "module",
                                        "pause",         "incident",     "context_switch",
                                        "io_call",       "lock_wait",    "unpaired_entry",
                                        "unpaired_exit", "call_entry",   "call_exit"};
    _Static_assert(SW_COUNT_OF(names) == SW_TYPE_COUNT, "a name for each type");
    return (size_t)type < SW_TYPE_COUNT ? names[type] : NULL;
}

struct selfwatch_reader *selfwatch_reader_open(const char *input)
{
    struct selfwatch_reader *reader = calloc(1, sizeof *reader);
    if (reader && (reader->input = strdup(input ? input : "")))
        return reader;
    free(reader);
    return NULL;
}

void selfwatch_reader_close(struct selfwatch_reader *reader)
{
    if (!reader)
        return;
    sw_listing_free(&reader->listing);
    SW_EACH(stream, &reader->streams)
        sw_stream_free(*stream);
    SW_EACH(source, &reader->sources)
        sw_source_free(*source);
    sw_reader_close(reader->scan);
    sw_interner_free(&reader->paths);
    sw_stack_cache_free(&reader->stack_cache);
    sw_kept_free(reader);
    sw_symbols_free(reader->symbols);
    sw_map_free(&reader->shown_locations);
    free(reader->streams.items);
    free(reader->sources.items);
    free(reader->queue.items);
    free(reader->listeners.items);
    free(reader->input);
    free(reader);
}

void sw_library_fail(struct selfwatch_reader *reader, int failure, const char *format, ...)
{
    if (reader->failure)
        return;
    reader->failure = failure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error, sizeof reader->error, format, arguments);
    va_end(arguments);
}

bool sw_library_try(struct selfwatch_reader *reader, void (*work)(void *), void *context)
{
    if (sw_try(work, context))
        return true;
    sw_library_fail(reader, SELFWATCH_READER_NO_MEMORY, NO_MEMORY);
    selfwatch_reader_cancel(reader);
    return false;
}

const char *selfwatch_reader_error(const struct selfwatch_reader *reader)
{
    return reader ? reader->error : NO_MEMORY;
}

/* Returns 0 if the request may go ahead. */
static int admit(struct selfwatch_reader *reader, enum selfwatch_event_type type, bool has_arguments)
{
    if (!reader)
        return SELFWATCH_READER_NO_MEMORY;
    if (reader->has_begun)
        sw_library_fail(reader, SELFWATCH_READER_MISUSE, "a reader processes once, after all its requests");
    else if ((size_t)type >= SW_TYPE_COUNT)
        sw_library_fail(reader, SELFWATCH_READER_MISUSE, "this version has no event type %d", (int)type);
    else if (!has_arguments)
        sw_library_fail(reader, SELFWATCH_READER_MISUSE, "a request was given NULL");
    return reader->failure;
}

static uint32_t bits_of(enum selfwatch_event_type type)
{
    const uint32_t all = ((1U << SW_TYPE_COUNT) - 1) & ~(SW_TYPE_BIT(CALL_ENTRY) | SW_TYPE_BIT(CALL_EXIT));
    return type == SELFWATCH_EVENT_ALL ? all : 1U << type;
}

struct request {
    struct selfwatch_reader *reader;
    struct sw_listener listener;
    const char *folder;
};

static void add_listener(void *context)
{
    const struct request *request = context;
    *SW_PUSH(&request->reader->listeners) = request->listener;
    request->reader->streamed_types[request->listener.pass] |= request->listener.types;
}

static int listen_in(struct selfwatch_reader *reader, unsigned pass, enum selfwatch_event_type type,
                     selfwatch_event_callback *callback, void *context)
{
    int failure = admit(reader, type, callback != NULL);
    if (failure)
        return failure;
    struct request request = {reader, .listener = {bits_of(type), pass, callback, context}};
    sw_library_try(reader, add_listener, &request);
    return reader->failure;
}

int selfwatch_reader_on(struct selfwatch_reader *reader, enum selfwatch_event_type type,
                        selfwatch_event_callback *callback, void *context)
{
    return listen_in(reader, 0, type, callback, context);
}

int selfwatch_reader_on_second_pass(struct selfwatch_reader *reader, enum selfwatch_event_type type,
                                    selfwatch_event_callback *callback, void *context)
{
    return listen_in(reader, 1, type, callback, context);
}

int selfwatch_reader_keep(struct selfwatch_reader *reader, enum selfwatch_event_type type)
{
    int failure = admit(reader, type, true);
    if (!failure)
        reader->kept_types |= bits_of(type);
    return failure;
}

int selfwatch_reader_follow(struct selfwatch_reader *reader, selfwatch_idle_callback *idle, void *context)
{
    int failure = admit(reader, SELFWATCH_EVENT_ALL, true);
    if (failure)
        return failure;
    reader->follows = true;
    reader->idle = idle;
    reader->idle_context = context;
    return 0;
}

static void add_debug_dir(void *context)
{
    const struct request *request = context;
    if (!request->reader->symbols)
        request->reader->symbols = sw_symbols_new(NULL, 0);
    sw_symbols_add_debug_dir(request->reader->symbols, request->folder);
}

int selfwatch_reader_add_debug_dir(struct selfwatch_reader *reader, const char *folder)
{
    int failure = admit(reader, SELFWATCH_EVENT_ALL, folder != NULL);
    if (failure)
        return failure;
    sw_library_try(reader, add_debug_dir, &(struct request){reader, .folder = folder});
    return reader->failure;
}

static void run_passes(void *reader)
{
    sw_passes_run(reader);
}

int selfwatch_reader_process(struct selfwatch_reader *reader)
{
    int failure = admit(reader, SELFWATCH_EVENT_ALL, true);
    if (failure)
        return failure;
    reader->has_begun = true;
    sw_library_try(reader, run_passes, reader);
    if (reader->failure)
        return reader->failure;
    return sw_is_cancelled(reader) ? SELFWATCH_READER_CANCELLED : SELFWATCH_READER_OK;
}

void selfwatch_reader_cancel(struct selfwatch_reader *reader)
{
    if (reader)
        atomic_store_explicit(&reader->cancelled, true, memory_order_relaxed);
}
