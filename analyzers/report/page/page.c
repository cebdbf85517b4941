#include "analyzers/report/page/page.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "analyzers/report/page/document.h"

#define LARGEST_PAGE (12U << 20)
/* One part in this many of max_disk, since the next page is written beside the last. */
#define DISK_SHARE 16
/* Of more incidents, those in between are only listed. */
#define FIRST_INCIDENTS 10
#define LATEST_INCIDENTS 30

#define SECOND_NS 1e9
#define FIRST_PAGE_NS 1000000000U
#define LONGEST_GAP_NS (600 * SECOND_NS)

/* A page is followed by a gap that is long enough for all three limits. */
struct pace {
    double least_gap_ns, share_of_cpu, bytes_per_second;
};
static const struct pace after_incident = {0.25 * SECOND_NS, 0.05, 1 << 20};
static const struct pace when_calm = {10 * SECOND_NS, 0.0002, 6 << 10};

void sw_page_take_incident(struct sw_reporter *reporter, struct sw_run_process *process,
                           struct sw_run_incident *entry, const struct sw_incident *incident,
                           struct sw_report *report)
{
    bool with_sources = !reporter->omits_sources && !(process->head.flags & SW_PROCESS_NO_SOURCES);
    free(entry->page_part);
    entry->page_part = sw_page_incident(&entry->shown, report, process->recording, incident, with_sources);
    process->page_part_is_stale = reporter->page.has_news = true;
    size_t place = (size_t)(entry - reporter->incidents.items);
    if (place >= FIRST_INCIDENTS + LATEST_INCIDENTS) {
        struct sw_run_incident *older = entry - LATEST_INCIDENTS;
        free(older->page_part);
        older->page_part = NULL;
    }
}

static bool fits(const struct sw_reporter *reporter, size_t size)
{
    return size <= reporter->page.size || size - reporter->page.size <= sw_run_disk_room(reporter);
}

static void write_page(struct sw_reporter *reporter, bool finishing)
{
    uint64_t share = reporter->max_disk / DISK_SHARE;
    sw_page_process_list processes = sw_page_choose_processes(reporter, finishing);
    json_t *summary = sw_run_summary(reporter);
    struct sw_bundle files = {0};
    FILE *out = sw_bundle_add(&files, SW_PAGE_FILE);
    sw_page_write_document(out, reporter, summary, &processes,
                           share && share < LARGEST_PAGE ? share : LARGEST_PAGE);
    size_t size = (size_t)ftell(out);
    reporter->page.is_current =
        fits(reporter, size) &&
        sw_run_wrote(reporter, SW_PAGE_FILE, sw_bundle_save(&files, reporter->directory));
    if (reporter->page.is_current)
        reporter->page.size = size;
    if (finishing && !fits(reporter, size))
        sw_run_warn(reporter,
                    sw_format(SW_PAGE_FILE " does not fit in max_disk; `selfwatch report %s` writes it",
                              reporter->path));
    reporter->page.has_news = false;
    sw_bundle_free(&files);
    json_decref(summary);
    free(processes.items);
}

static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * SECOND_NS + (double)used.tv_nsec;
}

static uint64_t gap_ns(const struct pace *pace, double cost_ns, size_t size)
{
    double needed_ns = fmax(cost_ns / pace->share_of_cpu, (double)size / pace->bytes_per_second * SECOND_NS);
    return (uint64_t)fmin(fmax(needed_ns, pace->least_gap_ns), LONGEST_GAP_NS);
}

void sw_page_update(struct sw_reporter *reporter)
{
    struct sw_run_page *page = &reporter->page;
    uint64_t now_ns = sw_run_now_ns();
    if (!page->next_calm_ns)
        page->next_calm_ns = now_ns + FIRST_PAGE_NS;
    if (page->has_news ? now_ns < page->next_news_ns : page->is_current || now_ns < page->next_calm_ns)
        return;
    bool is_first = !page->size;
    double cpu_before_ns = cpu_ns();
    write_page(reporter, false);
    /* The first page pays for the symbol tables, which says nothing of the next. */
    double cost_ns = is_first ? 0 : cpu_ns() - cpu_before_ns;
    page->next_news_ns = now_ns + gap_ns(&after_incident, cost_ns, page->size);
    page->next_calm_ns = now_ns + gap_ns(&when_calm, cost_ns, page->size);
}

void sw_page_finish(struct sw_reporter *reporter)
{
    write_page(reporter, true);
}
