/* An incident's heap diff, as a table. */
#include "analyzers/blame/heap_series.h"
#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

#define MAX_ROWS 10
#define CALLERS_SHOWN 3

static void write_site(FILE *out, const struct sw_heap_series *series, const struct sw_heap_site *site)
{
    const struct sw_trace *trace = site->trace;
    const struct sw_frame *owner = sw_trace_owner(trace);
    SW_AUTO_FREE char *place = sw_frame_text(owner);
    SW_AUTO_FREE char *callers =
        sw_trace_text(trace, sw_trace_next_own(trace, (size_t)(owner - trace->frames) + 1), CALLERS_SHOWN);
    const struct sw_heap_gain *gain = &site->gain;
    sw_html(out, "<tr class=\"%s\"><th scope=\"row\">%s<small>%s</small></th>",
            site->growing && !trace->suppressed ? "growing" : "level", place, callers);
    sw_html(out, "<td>%s%s", gain->bytes > 0 ? "+" : "", sw_format_size(gain->bytes).text);
    if (!series->exact)
        sw_html(out, "<small>&plusmn; %s</small>", sw_format_size(gain->error).text);
    sw_html(out, "</td><td>%s</td><td>%s%s</td><td>%s</td><td>%s</td></tr>\n",
            sw_format_rate(sw_heap_series_rate(series, gain->bytes), SW_UNIT_BYTES).text,
            gain->blocks > 0 ? "+" : "", sw_format_count(gain->blocks).text,
            sw_format_size(site->levels[0].bytes).text,
            sw_format_size(site->levels[series->count - 1].bytes).text);
}

void sw_page_write_heap_table(FILE *out, const struct sw_heap_series *series)
{
    sw_html(out,
            "<h3>Heap diff <small>over %s%s</small></h3>\n<div class=\"scrolls\" tabindex=\"0\">"
            "<table class=\"heap\"><thead><tr><th>Allocated in<th>Gained<th>Rate<th>Blocks<th>Held at first"
            "<th>Held at last</thead><tbody>\n",
            sw_format_duration(series->ns).text, series->exact ? "" : "; estimated from a sample");
    size_t changed = 0;
    SW_EACH(site, &series->sites)
        if (site->gain.bytes != 0 && changed++ < MAX_ROWS)
            write_site(out, series, site);
    fputs("</tbody></table></div>\n", out);
    if (changed > MAX_ROWS)
        fprintf(out, "<p class=\"aside\">%zu more that changed are in heap.diff.</p>\n", changed - MAX_ROWS);
}
