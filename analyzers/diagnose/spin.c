#include "analyzers/diagnose/spin.h"

#include <errno.h>
#include <string.h>

#include "analyzers/diagnose/sections.h"
#include "analyzers/read/words.h"

static const char *call_name(const struct sw_diagnosis *diagnosis, const struct sw_spin_head *spin)
{
    const char *hooked = sw_wait_words(spin->wait_kind).name;
    if (hooked || !spin->call)
        return hooked ? hooked : "a system call";
    struct sw_locations at =
        sw_symbols_frame(diagnosis->tracer.symbols, diagnosis->recording, spin->call, SW_DETAIL_NAMES);
    return at.items[at.count - 1].function;
}

static const char *limit_name(int error)
{
    switch (error) {
    case EMFILE:
        return "RLIMIT_NOFILE (ulimit -n)";
    case EFBIG:
        return "RLIMIT_FSIZE (ulimit -f)";
    case ENOMEM:
        return "RLIMIT_AS (ulimit -v)";
    default:
        return NULL;
    }
}

static void extend_summary(struct sw_diagnosis *diagnosis, const char *clause)
{
    SW_AUTO_FREE char *before = diagnosis->summary;
    diagnosis->summary = sw_format("%s; %s", before, clause);
}

static void add_failure(struct sw_diagnosis *diagnosis, const struct sw_spin_head *spin, json_t *details)
{
    const char *call = call_name(diagnosis, spin), *known = strerrorname_np(spin->error);
    SW_AUTO_FREE char *error = known ? sw_copy_text(known) : sw_format("error %d", spin->error);
    SW_AUTO_FREE char *clause = sw_format("%s keeps failing with %s", call, error);
    extend_summary(diagnosis, clause);
    sw_json_set_text(details, "call", call);
    sw_json_set_text(details, "error", error);
    struct sw_row *row = sw_add_fact(diagnosis, "spin", "%s (%s)", clause, strerror(spin->error));
    if (spin->failures_a_second)
        sw_extend_row(row, ", %s times a second", sw_format_count((double)spin->failures_a_second).text);
    const char *limit = limit_name(spin->error);
    if (limit && spin->limit) {
        sw_json_set_number(details, "limit", (double)spin->limit);
        sw_add_fact(diagnosis, "limit", "%s is %s", limit,
                    (spin->error == EMFILE ? sw_format_count : sw_format_size)((double)spin->limit).text);
    } else if (spin->error == ENFILE) {
        sw_add_fact(diagnosis, "limit", "the machine has as many files open as fs.file-max allows");
    }
}

void sw_add_spin(struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_SPIN);
    if (!evidence)
        return;
    const struct sw_spin_head *spin = evidence->head;
    json_t *details = sw_json_object_at(diagnosis->details, "spin");
    sw_json_set_number(details, "tid", spin->tid);
    if (spin->error) {
        add_failure(diagnosis, spin, details);
        return;
    }
    extend_summary(diagnosis, "a thread spins without progress");
    sw_add_fact(diagnosis, "spin", "%s is in the same state in sample after sample",
                sw_thread_label(sw_thread_name(diagnosis->recording, spin->tid, NULL).text, spin->tid,
                                SW_LABEL_IN_PROSE)
                    .text);
}
