#include "analyzers/report/page.h"

#include <math.h>
#include <stdlib.h>

#include "analyzers/base/clock.h"

#define MAX_PAGE_SIZE (12U << 20)
/* One part in this many of max_disk, since the next page is written beside the last. */
#define DISK_SHARE 16
/* The first and the latest incidents get a section, problems before notices; the rest are only listed. */
#define MAX_SECTIONS 40
#define FIRST_INCIDENTS 10

#define FIRST_PAGE_NS (double)SW_SECOND_NS
#define MAX_GAP_NS (600 * (double)SW_SECOND_NS)
/* The first page also loads the symbol tables, so its cost is taken to be this, and not measured. */
#define FIRST_COST_NS 2e6

/* A page is due once the gap after the last has paid for that one's bytes and CPU time. */
struct pace {
    double min_gap_ns, bytes_per_second;
    double share_of_core, share_of_program; /* the two add up */
};
static const struct pace after_incident = {0.25 * (double)SW_SECOND_NS, 1 << 20, 0.05, 0};
static const struct pace when_calm = {5 * (double)SW_SECOND_NS, 8 << 10, 0.00005, 0.002};

static void drop_part(struct sw_run_incident *entry)
{
    free(entry->page_part);
    entry->page_part = NULL;
}

/* Which incident goes without a section if `entry` asks for one; NULL if there is room for all. */
static struct sw_run_incident *section_to_leave_out(struct sw_reporter *reporter,
                                                    const struct sw_run_incident *entry)
{
    size_t sections = 0, notices = 0;
    SW_EACH(each, &reporter->incidents)
        if (each->page_part || each == entry) {
            sections++;
            notices += each->shown.notice != 0;
        }
    if (sections <= MAX_SECTIONS)
        return NULL;
    size_t spared = notices && notices <= FIRST_INCIDENTS ? 0 : FIRST_INCIDENTS;
    SW_EACH(each, &reporter->incidents)
        if ((each->page_part || each == entry) && (each->shown.notice || !notices) && spared-- == 0)
            return each;
    return NULL;
}

void sw_page_take_incident(struct sw_reporter *reporter, struct sw_run_process *process,
                           struct sw_run_incident *entry, const struct sw_diagnosis *diagnosis)
{
    process->page_part_is_stale = reporter->page.incidents_changed = true;
    struct sw_run_incident *left_out = section_to_leave_out(reporter, entry);
    if (left_out)
        drop_part(left_out);
    drop_part(entry);
    free(entry->page_place);
    entry->page_place = sw_page_place(&diagnosis->blame);
    bool with_sources = !reporter->omits_sources && !(process->head.flags & SW_PROCESS_NO_SOURCES);
    if (left_out != entry)
        entry->page_part =
            sw_page_diagnosis(diagnosis, entry->shown.number, entry->shown.folder, with_sources);
}

static bool fits(const struct sw_reporter *reporter, size_t size)
{
    return size <= reporter->page.size || size - reporter->page.size <= sw_run_disk_room(reporter);
}

static void write_page(struct sw_reporter *reporter, bool finishing)
{
    uint64_t share = reporter->max_disk / DISK_SHARE;
    struct sw_bundle files = {0};
    FILE *out = sw_bundle_add(&files, SW_PAGE_FILE);
    sw_run_write_page(out, reporter, share && share < MAX_PAGE_SIZE ? share : MAX_PAGE_SIZE, finishing);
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
    reporter->page.incidents_changed = false;
    sw_bundle_free(&files);
}

static double cpu_ns(void)
{
    return (double)sw_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double program_cpu_ns(const struct sw_reporter *reporter)
{
    double sum = (double)sw_facts_count(&reporter->facts, "removed", sw_counters[SW_COUNTER_CPU_NS].name);
    SW_EACH(process, &reporter->processes)
        sum += (double)(*process)->totals[SW_COUNTER_CPU_NS];
    return sum;
}

static bool is_due(const struct sw_reporter *reporter, double gap_ns)
{
    const struct sw_run_page *page = &reporter->page;
    if (page->is_current && !page->incidents_changed)
        return false;
    if (page->cost_ns == 0)
        return page->incidents_changed || gap_ns >= FIRST_PAGE_NS;
    const struct pace *pace = page->incidents_changed ? &after_incident : &when_calm;
    return gap_ns >= MAX_GAP_NS ||
           (gap_ns >= pace->min_gap_ns &&
            gap_ns / (double)SW_SECOND_NS * pace->bytes_per_second >= (double)page->size &&
            gap_ns * pace->share_of_core +
                    (program_cpu_ns(reporter) - page->program_cpu_ns) * pace->share_of_program >=
                page->cost_ns);
}

void sw_page_update(struct sw_reporter *reporter)
{
    struct sw_run_page *page = &reporter->page;
    uint64_t now_ns = sw_run_now_ns();
    if (!page->last_ns)
        page->last_ns = now_ns;
    if (!is_due(reporter, (double)(now_ns - page->last_ns)))
        return;
    double cpu_before_ns = cpu_ns();
    write_page(reporter, false);
    sw_run_save_kept_names(reporter);
    page->cost_ns = page->cost_ns == 0 ? FIRST_COST_NS : fmax(cpu_ns() - cpu_before_ns, 1);
    page->program_cpu_ns = program_cpu_ns(reporter);
    page->last_ns = now_ns;
}

void sw_page_finish(struct sw_reporter *reporter)
{
    write_page(reporter, true);
    sw_run_save_kept_names(reporter); /* the page is the last to resolve names */
}
