/* Java thread dumps, as jstack, `jcmd PID Thread.print` and SIGQUIT give them. */
#include <fnmatch.h>
#include <stdlib.h>

#include "analyzers/formats/import/import.h"
#include "analyzers/formats/import/scan.h"

/* What the JVM says besides threads and frames, as globs. */
static const char *const known_messages[] = {
    /* within a thread */
    "java.lang.Thread.State: *",
    "- *",
    "Locked ownable synchronizers:",
    "Locked synchronizers:*",
    "No compile task",
    "Compiling: *",
    "Carrying virtual thread *",
    "Mounted virtual thread *",
    "Number of locked synchronizers*",
    /* around the threads */
    "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9] [0-9][0-9]:[0-9][0-9]:[0-9][0-9]",
    "[0-9]*[0-9]:",
    "[0-9]:",
    "Threads class SMR info:",
    "_java_thread_list*",
    "_to_delete_list*",
    "0x[0-9a-f]*",
    "}",
    "JNI global ref*",
    "Picked up *JAVA*_OPTIONS*",
};

enum section { THREADS, DEADLOCKS, HEAP };

struct reader {
    struct sw_import *import;
    enum section section;
    sw_frame_list frames;
    bool has_thread;
    struct sw_thread_id thread;
};

static void end_thread(struct reader *reader)
{
    if (reader->has_thread)
        sw_import_dumped_thread(reader->import, reader->thread, &reader->frames);
    reader->has_thread = false;
}

/* The list of deadlocks names threads too, but with a colon and nothing more. */
static bool is_heading(const char *text)
{
    const char *close = strrchr(text, '"');
    return *text == '"' && close != text && close[1] != ':';
}

static void begin_thread(struct reader *reader, char *heading)
{
    end_thread(reader);
    char *close = strrchr(heading, '"');
    const char *id = strstr(close, " nid=");
    *close = '\0';
    struct sw_thread_id thread = {heading + 1, id ? (uint32_t)strtoul(id + strlen(" nid="), NULL, 0) : 0};
    reader->thread = sw_import_thread(reader->import, thread);
    reader->has_thread = true;
    reader->section = THREADS;
}

/* A generated class has its address in its name, which would keep two runs of one program apart. */
static void remove_class_address(char *method)
{
    char *slash = strrchr(method, '/');
    if (!slash || !slash[1] || !strchr(SW_DIGITS, slash[1]))
        return;
    const char *rest = slash + 1 + strspn(slash + 1, SW_HEX_DIGITS "x");
    memmove(slash, rest, strlen(rest) + 1);
}

/* `method` is "[MODULE/]CLASS.METHOD(PLACE)". */
static const char *read_frame(struct reader *reader, char *method)
{
    if (!reader->has_thread)
        return "it follows no readable thread heading";
    struct sw_tracer *tracer = reader->import->tracer;
    char *place = strchr(method, '(');
    if (!place || place == method || !strchr(place, ')')) {
        *SW_PUSH(&reader->frames) = sw_frame_placeholder(tracer, "[unreadable]");
        return "a frame is \"at CLASS.METHOD(FILE:LINE)\"";
    }
    enum sw_frame_kind kind = strstr(place, "Native Method") ? SW_FRAME_KIND_LIBRARY : SW_FRAME_KIND_JIT;
    sw_cut_at(method, place);
    remove_class_address(method);
    const char *name = sw_last_component(method);
    *SW_PUSH(&reader->frames) = sw_frame_named(tracer, *name ? name : method, NULL, kind);
    return NULL;
}

static bool changes_section(struct reader *reader, const char *text)
{
    if (sw_after(text, "Found one Java-level deadlock") ||
        sw_after(text, "Java stack information for the threads"))
        reader->section = DEADLOCKS;
    else if (strcmp(text, "Heap") == 0)
        reader->section = HEAP;
    else if (sw_after(text, "Full thread dump") || fnmatch("Found * deadlock*.", text, 0) == 0)
        reader->section = THREADS;
    else
        return false;
    end_thread(reader);
    return true;
}

/* The list of deadlocks repeats the stacks of threads that were already counted. */
static bool is_about_deadlock(const char *text)
{
    static const char *const beginnings[] = {"\"", "at ", "===", "waiting ", "which is held by", "in JNI, "};
    for (size_t i = 0; i < SW_COUNT_OF(beginnings); i++)
        if (sw_after(text, beginnings[i]))
            return true;
    return false;
}

static const char *read_line(struct reader *reader, char *line)
{
    char *text = sw_past_blanks(line);
    if (reader->section == THREADS && sw_after(text, "at "))
        return read_frame(reader, text + strlen("at "));
    if (is_heading(text)) {
        begin_thread(reader, text);
        return NULL;
    }
    if (!*text || changes_section(reader, text) || (reader->section == HEAP && text > line) ||
        (reader->section == DEADLOCKS && is_about_deadlock(text)))
        return NULL;
    for (size_t i = 0; i < SW_COUNT_OF(known_messages); i++)
        if (fnmatch(known_messages[i], text, 0) == 0)
            return NULL;
    /* The line may be a damaged heading, whose frames must not join those of the thread before. */
    if (*text == '"' || strstr(text, " nid="))
        end_thread(reader);
    return "it is not a thread, a frame or a known line of a Java thread dump";
}

static void read_jstack(struct sw_import *import, struct sw_line_reader *lines)
{
    struct reader reader = {.import = import};
    for (char *line; (line = sw_import_next_line(import, lines));)
        sw_import_fault(import, lines, read_line(&reader, line));
    end_thread(&reader);
    free(reader.frames.items);
}

static bool recognises(char *line)
{
    const char *text = sw_past_blanks(line);
    return (sw_after(text, "at ") && sw_ends_with(text, ")")) ||
           (is_heading(text) && strstr(text, " nid=")) || sw_after(text, "java.lang.Thread.State: ") ||
           sw_after(text, "Full thread dump ");
}

const struct sw_text_format sw_jstack_text = {.name = "jstack",
                                              .description = "Java thread dumps",
                                              .recognises = recognises,
                                              .read = read_jstack,
                                              .has_counts = true};
