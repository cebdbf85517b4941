/* Named, weighted stacks: the one type that diagnoses, flame graphs, diff, the page, import and export take.
 * A differential is two profiles. Context: tool. */
#pragma once
#include "analyzers/profile/trace.h"

struct sw_weighted {
    const struct sw_trace *trace;
    double value;
    double count;       /* of the samples or blocks that make up the value; 0 if not kept */
    double variance;    /* the square of the value's error; 0 if not kept */
    const char *source; /* of memory that is not malloc's, such as "mmap"; or NULL */
};
typedef SW_ARRAY(struct sw_weighted) sw_weighted_list;

/* What a tracer's filter let into a profile. A row of a snapshot has no thread and no time. */
struct sw_kept_sample {
    const struct sw_trace *trace;
    uint64_t time_ns;
    uint32_t tid, label;
    double weight, count; /* in the event's unit, and the events that it stands for */
    double value;         /* the one of those that the profile took */
};

struct sw_thread_id {
    const char *name; /* "" if it is not known */
    uint32_t tid;     /* or 0 */
};

#define SW_NO_THREAD SIZE_MAX

/* What one thread has of one of a profile's stacks. */
struct sw_thread_part {
    size_t stack, thread; /* indexes of the profile's `stacks` and `threads` */
    double value, count;
};
typedef SW_ARRAY(struct sw_thread_part) sw_part_list;

/* Set `unit` and zero the rest to begin. All its traces come from one tracer. */
struct sw_profile {
    enum sw_unit unit;
    const char *counted;     /* what SW_UNIT_COUNT counts, such as "threads"; NULL for samples */
    bool by_count;           /* a tracer with a filter then adds samples by their counts */
    bool by_weight;          /* a snapshot is added in bytes, even under --by count */
    sw_weighted_list stacks; /* one for each trace and source, in order of arrival */
    double total;
    double suppressed;               /* what was left out of `total` */
    double filtered;                 /* likewise, by the user's filters */
    bool is_snapshot, lacks_threads; /* so some filters cannot apply */
    bool has_threads;                /* some sample that the filters kept named its thread */
    struct sw_map by_trace;
    sw_part_list parts;                       /* only of what was added with its thread */
    struct sw_interner threads;               /* "worker (4250)", in raw bytes */
    SW_ARRAY(struct sw_thread_id) thread_ids; /* in step with `threads` */
    struct sw_map part_places, thread_of_tid;
    struct sw_interner sources, thread_names;
    void (*on_sample)(void *context, const struct sw_kept_sample *sample); /* or NULL */
    void *context;
};

/* Adds to the stack of this trace and source, whatever the value and the tracer's filters. `thread` may be
 * NULL. The texts are copied. */
void sw_profile_put(struct sw_profile *profile, struct sw_weighted stack, const struct sw_thread_id *thread);
/* Leaves out a value that is not positive, and a trace that is suppressed or filtered. */
void sw_profile_add(struct sw_profile *profile, const struct sw_trace *trace, double value);
/* The same, and keeps the thread for the flame graph. A `tid` of 0 is no thread. */
void sw_profile_add_in_thread(struct sw_profile *profile, const struct sw_trace *trace, double value,
                              const struct sw_recording *recording, uint32_t tid);
/* Adds the samples taken from `from_ns` to `to_ns`, both included, and returns how many there were. */
size_t sw_profile_add_samples(struct sw_profile *profile, struct sw_tracer *tracer,
                              const struct sw_recording *recording, enum sw_event event, uint64_t from_ns,
                              uint64_t to_ns);
void sw_profile_scale(struct sw_profile *profile, double factor);
void sw_profile_free(struct sw_profile *profile);

/* The whole profile by stack and thread: its parts, then under SW_NO_THREAD what they leave of each stack.
 * Free the items. */
sw_part_list sw_profile_by_thread(const struct sw_profile *profile);

/* The value of the stacks that pass through `function`. */
double sw_profile_under(const struct sw_profile *profile, const struct sw_function *function);

/* The stacks, heaviest first, with those that differ only in lines merged into the heaviest of them. With
 * `from_owner`, so are those that differ only inside their owner's calls. Free the items. */
sw_weighted_list sw_profile_top_stacks(const struct sw_profile *profile, bool from_owner);

struct sw_function_total {
    const struct sw_function *function;
    double self;     /* as the innermost frame */
    double own;      /* as the innermost frame that is not passed over */
    double total;    /* anywhere in the stack, counted once */
    double distance; /* the mean depth of its innermost frame */
    const struct sw_trace *heaviest;
    double heaviest_value;
};

/* A total for each of the tracer's functions, by index. Free it. */
struct sw_function_total *sw_profile_functions(const struct sw_profile *profile,
                                               const struct sw_tracer *tracer);

/* The same stacks as the folded file has, in its order. Free the items. */
sw_weighted_list sw_profile_folded_stacks(const struct sw_profile *profile);
void sw_profile_write_folded(FILE *out, const struct sw_profile *profile);
