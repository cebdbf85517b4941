#include "analyzers/diagnose/contended.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* If idle or deadlocked threads account for this share of a lock's waiting, the rest is sampling error. */
#define MAX_EXCUSED_SHARE 0.8

struct reading {
    struct sw_diagnosis *diagnosis;
    sw_contended_locks locks;
    struct sw_map by_object;
    struct sw_map owners; /* functions that two whole stacks show to have a critical section */
    SW_ARRAY(struct sw_function *) wrappers;
};

static struct sw_contended_lock *lock_at(struct reading *reading, uint64_t object)
{
    uint64_t *place = sw_map_at(&reading->by_object, object);
    if (!*place) {
        SW_PUSH(&reading->locks)->object = object;
        *place = reading->locks.count;
    }
    return &reading->locks.items[*place - 1];
}

static bool is_whole(const struct sw_trace *trace)
{
    return trace && !trace->frames[trace->depth - 1].function->placeholder;
}

/* How many outer frames the two stacks share. The innermost of those holds the lock. */
static size_t shared_frames(const struct sw_trace *taken, const struct sw_trace *later)
{
    size_t shared = 0;
    while (shared < taken->depth && shared < later->depth) {
        const struct sw_frame *a = &taken->frames[taken->depth - 1 - shared];
        const struct sw_frame *b = &later->frames[later->depth - 1 - shared];
        if (a->function != b->function)
            break;
        shared++;
        if (a->at->line != b->at->line)
            break;
    }
    return shared;
}

static void suspect_inner_frames(struct reading *reading, const struct sw_trace *trace, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *SW_PUSH(&reading->wrappers) = trace->frames[i].function;
}

/* Names are the fallback when only the taking or only the release of a lock has a whole stack. */
static bool is_named_like_a_lock_call(const char *name)
{
    static const char *const verbs[] = {"lock", "unlock", "rdlock", "wrlock", "acquire", "release"};
    size_t length = strcspn(name, "(");
    for (size_t i = 0; i < SW_COUNT_OF(verbs); i++) {
        size_t size = strlen(verbs[i]);
        const char *end = name + length - (size <= length ? size : 0);
        if (size <= length && strncasecmp(end, verbs[i], size) == 0 &&
            (end == name || end[-1] == '_' || end[-1] == ':' || *end != *verbs[i]))
            return true;
    }
    return strstr(name, "::~") != NULL;
}

static void suspect_by_name(struct reading *reading, const struct sw_trace *trace)
{
    size_t count = 0;
    while (count + 1 < trace->depth && (trace->frames[count].function->passed_over ||
                                        is_named_like_a_lock_call(trace->frames[count].function->name)))
        count++;
    suspect_inner_frames(reading, trace, count);
}

/* The stack that stands for a holder. Either of the two may be cut, and `taken` may be NULL. */
static const struct sw_trace *holder_trace(struct reading *reading, const struct sw_trace *taken,
                                           const struct sw_trace *later, bool released)
{
    size_t shared = is_whole(taken) && is_whole(later) ? shared_frames(taken, later) : 0;
    size_t owner = shared ? sw_trace_next_own(taken, taken->depth - shared) : 0;
    if (shared && owner < taken->depth) {
        *sw_map_at(&reading->owners, taken->frames[owner].function->index) = 1;
        suspect_inner_frames(reading, taken, owner);
        if (released)
            suspect_inner_frames(reading, later, later->depth - shared);
        return taken;
    }
    bool use_taken = taken && (is_whole(taken) || later->frames->function->placeholder);
    suspect_by_name(reading, use_taken ? taken : later);
    return use_taken ? taken : later;
}

static void read_row(struct reading *reading, const struct sw_contention_row *row, bool has_next)
{
    struct sw_diagnosis *diagnosis = reading->diagnosis;
    struct sw_contended_lock *lock = lock_at(reading, row->object);
    const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, row->stack);
    double ns = (double)row->ns;
    if (row->what == SW_LOCK_WAITED) {
        sw_profile_add(&lock->waiters, trace, ns);
        suspect_by_name(reading, trace);
        lock->waits += (double)row->count;
        lock->worst_ns = fmax(lock->worst_ns, (double)row->worst_ns);
        lock->wait_kind = row->detail == SW_WAIT_TIMED_LOCK ? lock->wait_kind : row->detail;
        *SW_PUSH(&lock->bands) = (struct sw_wait_band){(double)row->mean_ns, (double)row->count};
    } else if (row->what == SW_LOCK_HELD) {
        const struct sw_trace *taken =
            has_next && row[1].what == SW_LOCK_TAKEN ? sw_diagnosis_trace(diagnosis, row[1].stack) : NULL;
        sw_profile_add(&lock->holders, holder_trace(reading, taken, trace, row->count), ns);
        lock->releases += (double)row->count;
    } else if (row->what == SW_LOCK_SEEN && row->detail < SW_HOLDER_EXCUSED) {
        sw_profile_add(&lock->doing[row->detail], trace, ns);
        lock->seen_ns += ns;
    } else if (row->what == SW_LOCK_SEEN) {
        lock->excused_ns += ns;
    }
}

static int shortest_first(const void *a, const void *b)
{
    return SW_COMPARE(((const struct sw_wait_band *)a)->mean_ns, ((const struct sw_wait_band *)b)->mean_ns);
}

static double median_of(struct sw_contended_lock *lock)
{
    double passed = 0;
    SW_SORT(&lock->bands, shortest_first);
    SW_EACH(band, &lock->bands)
        if ((passed += band->count) >= lock->waits / 2)
            return band->mean_ns;
    return 0;
}

static int most_waited_first(const void *left, const void *right)
{
    const struct sw_contended_lock *a = left, *b = right;
    return a->waiters.total != b->waiters.total ? SW_COMPARE(b->waiters.total, a->waiters.total)
                                                : SW_COMPARE(a->object, b->object);
}

static void free_lock(struct sw_contended_lock *lock)
{
    sw_profile_free(&lock->waiters);
    sw_profile_free(&lock->holders);
    for (size_t i = 0; i < SW_COUNT_OF(lock->doing); i++)
        sw_profile_free(&lock->doing[i]);
    free(lock->bands.items);
}

sw_contended_locks sw_contended_read(struct sw_diagnosis *diagnosis)
{
    struct reading reading = {.diagnosis = diagnosis};
    const struct sw_evidence *evidence = NULL;
    while ((evidence = sw_incident_evidence(diagnosis->incident, SW_RECORD_CONTENTION, evidence)))
        for (size_t i = 0; i < evidence->row_count; i++)
            read_row(&reading, (const struct sw_contention_row *)evidence->rows + i,
                     i + 1 < evidence->row_count);
    SW_EACH(wrapper, &reading.wrappers)
        if (!sw_map_get(&reading.owners, (*wrapper)->index))
            (*wrapper)->passed_over = true;

    size_t kept = 0;
    SW_EACH(lock, &reading.locks) {
        lock->median_ns = median_of(lock);
        if (lock->excused_ns < MAX_EXCUSED_SHARE * (lock->waiters.total + lock->waiters.suppressed))
            reading.locks.items[kept++] = *lock;
        else
            free_lock(lock);
    }
    reading.locks.count = kept;
    SW_SORT(&reading.locks, most_waited_first);
    sw_map_free(&reading.by_object);
    sw_map_free(&reading.owners);
    free(reading.wrappers.items);
    return reading.locks;
}

void sw_contended_free(sw_contended_locks *locks)
{
    SW_EACH(lock, locks)
        free_lock(lock);
    free(locks->items);
}
