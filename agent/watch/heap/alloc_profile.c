#include "agent/watch/heap/alloc_profile.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/sort.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/heap/sites.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"

#define MAX_ROWS ((SW_RECORD_MAX_SIZE - SW_KIB) / sizeof(struct sw_site_row))
#define MAX_EXACT_FLOAT (1U << 24)
/* The more stacks there are, the less often they are written, which keeps the recording small. */
#define PAUSE_FOR_A_ROW (2 * SW_MILLISECOND)
#define MAX_PAUSE (60 * SW_SECOND)

static struct {
    uint64_t due_ns, peak_number;
    uint64_t writing_ns; /* the time of the samples that are being written */
    size_t written;
} profile;

static void begin(void)
{
    profile = (__typeof__(profile)){0};
}

/* Fractions of a block stay behind for the next time. */
static void advance(struct sw_amount *mark, struct sw_amount now, uint64_t *bytes, uint64_t *blocks)
{
    *bytes = now.bytes - mark->bytes;
    *blocks = now.blocks / SW_WHOLE_BLOCK - mark->blocks / SW_WHOLE_BLOCK;
    *mark = now;
}

void sw_sites_since(struct sw_vector *marks, struct sw_vector *rows)
{
    sw_messages_collect();
    struct sw_site_totals now;
    for (uint32_t index = 0; sw_site_read(index, &now); index++) {
        if (index == SW_VECTOR_COUNT(marks, struct sw_site_totals) &&
            !SW_VECTOR_ADD(marks, struct sw_site_totals)) {
            sw_agent.lost_samples++;
            return;
        }
        struct sw_site_totals *mark = &SW_VECTOR_ITEMS(marks, struct sw_site_totals)[index];
        struct sw_site_row row = {.stack = now.stack};
        advance(&mark->allocated, now.allocated, &row.bytes, &row.blocks);
        advance(&mark->short_lived, now.short_lived, &row.short_lived_bytes, &row.short_lived_blocks);
        if (!rows || (!row.bytes && !row.blocks))
            continue;
        struct sw_site_row *added = SW_VECTOR_ADD(rows, struct sw_site_row);
        if (added)
            *added = row;
        else
            sw_agent.lost_samples++;
    }
}

static bool heavier(const void *a, const void *b)
{
    return ((const struct sw_site_row *)a)->bytes > ((const struct sw_site_row *)b)->bytes;
}

/* Sites that a record has no room for are summed in its last row, without a stack. */
static void write_rows(enum sw_record_kind kind, uint32_t incident, struct sw_sites_head head,
                       struct sw_vector *buffer)
{
    struct sw_site_row *rows = SW_VECTOR_ITEMS(buffer, struct sw_site_row);
    size_t count = SW_VECTOR_COUNT(buffer, struct sw_site_row);
    if (count > MAX_ROWS) {
        sw_note(SW_NOTE_FEATURE_OFF,
                "a heap profile names only its %u largest stacks, and sums the others as [no stack]",
                (unsigned)MAX_ROWS - 1);
        sw_sort_in_place(rows, count, sizeof *rows, heavier);
    }
    for (; count > MAX_ROWS; count--) {
        struct sw_site_row *rest = &rows[count - 2];
        rest->stack = 0;
        rest->bytes += rest[1].bytes;
        rest->blocks += rest[1].blocks;
        rest->short_lived_bytes += rest[1].short_lived_bytes;
        rest->short_lived_blocks += rest[1].short_lived_blocks;
    }
    for (size_t i = 0; i < count; i++)
        rows[i].stack = sw_write_interned_stack(rows[i].stack);
    sw_write_record(kind, incident, &head, rows, count);
    sw_vector_free(buffer);
}

void sw_sites_write(struct sw_vector *rows, uint32_t incident)
{
    write_rows(SW_RECORD_ALLOC_SITES, incident, (struct sw_sites_head){.sample_bytes = sw_heap_gap()}, rows);
}

static void write_as_samples(uint32_t stack, int tid, struct sw_amount left)
{
    double blocks = (double)SW_MAX(left.blocks, SW_WHOLE_BLOCK) / SW_WHOLE_BLOCK;
    struct sw_sample_row sample = {.time_ns = profile.writing_ns,
                                   .stack = sw_write_interned_stack(stack),
                                   .tid = (uint32_t)tid,
                                   .object = (uint64_t)((double)left.bytes / blocks)};
    do {
        uint64_t parts = SW_MIN(left.blocks, (uint64_t)MAX_EXACT_FLOAT * SW_WHOLE_BLOCK);
        sample.count = (float)parts / SW_WHOLE_BLOCK;
        sample.weight = parts == left.blocks ? left.bytes : MAX_EXACT_FLOAT * sample.object;
        sw_write_sample(SW_EVENT_ALLOC, &sample);
        left.blocks -= parts;
        left.bytes -= sample.weight;
    } while (left.blocks);
    profile.written++;
    if (sw_writer_full())
        sw_writer_flush();
}

static size_t write_profile(uint64_t now)
{
    sw_messages_collect();
    profile.writing_ns = now;
    profile.written = 0;
    sw_sites_drain_shares(write_as_samples);
    return profile.written;
}

static size_t write_peak(void)
{
    sw_messages_collect();
    profile.peak_number = sw_peak_number();
    struct sw_sites_head head = {.peak_bytes = sw_peak_bytes()};
    struct sw_vector rows = {0};
    struct sw_site_totals site;
    for (uint32_t index = 0; sw_site_read(index, &site); index++) {
        bool held = (int64_t)site.at_peak.blocks > 0 && (int64_t)site.at_peak.bytes >= 0;
        struct sw_site_row *row = held ? SW_VECTOR_ADD(&rows, struct sw_site_row) : NULL;
        if (row)
            *row = (struct sw_site_row){.stack = site.stack,
                                        .bytes = site.at_peak.bytes,
                                        .blocks = site.at_peak.blocks / SW_WHOLE_BLOCK};
    }
    size_t count = SW_VECTOR_COUNT(&rows, struct sw_site_row);
    write_rows(SW_RECORD_PEAK, 0, head, &rows);
    return count;
}

static void update(const struct sw_watcher_tick *tick)
{
    uint64_t now = sw_now();
    if (!tick->last && now < profile.due_ns)
        return;
    size_t rows = sw_profiling(SW_EVENT_ALLOC) ? write_profile(now) : 0;
    if (!sw_heap_gap() && (tick->last || sw_peak_number() != profile.peak_number))
        rows += write_peak();
    profile.due_ns = now + SW_MIN(rows * PAUSE_FOR_A_ROW, MAX_PAUSE);
}

static const char *start(const struct sw_capture_request *request)
{
    /* An earlier capture may have left a remainder. A profile of the whole run wants everything. */
    if (request) {
        sw_messages_collect();
        sw_sites_drain_shares(sw_share_discard);
    }
    return NULL;
}

static void flush(bool last)
{
    (void)last;
    write_profile(sw_now());
}

const struct sw_event_source sw_source_alloc = {.start = start, .flush = flush};

const struct sw_feature sw_feature_alloc_profile = {.begin = begin, .interval = update, .end = update};
