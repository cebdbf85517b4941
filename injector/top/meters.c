/* The part of the display that lists the program's own meters. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/memory.h"
#include "analyzers/profile/meters.h"
#include "injector/top/sections.h"

#define MIN_NAME_WIDTH 11

int sw_meter_rows(const struct sw_top_process *process)
{
    return process->meters.count || process->meters.refused ? 1 + (int)process->meters.count : 0;
}

/* A span's durations are those of the latest interval, if any ended in it: all time would hide a change. */
static void draw_meter(struct sw_pen pen, const struct sw_top_process *process,
                       const struct sw_ring_meter *meter)
{
    struct sw_meter_value lately;
    sw_meter_since(&meter->previous, &meter->latest, &lately);
    bool is_busy_span = meter->type == SW_METER_SPAN && lately.count;
    double rate = sw_ring_meter_rate(&process->meters, meter);
    SW_AUTO_FREE char *words = is_busy_span ? sw_meter_count_words(meter->type, &meter->latest, rate)
                                            : sw_meter_words(meter->type, &meter->latest, rate);
    sw_pen_write(&pen, process->ended ? SW_STYLE_FAINT : SW_STYLE_STRONG, "%s", words);
    if (is_busy_span)
        sw_pen_write(&pen, SW_STYLE_PLAIN, "; lately mean %s, p99 ~%s; worst ever %s",
                     sw_format_duration(sw_span_mean(&lately)).text,
                     sw_format_duration(sw_span_quantile(&lately, 0.99)).text,
                     sw_format_duration((double)meter->latest.worst_ns).text);
}

void sw_draw_meters(struct sw_area area, const struct sw_top_process *process)
{
    const struct sw_ring_meters *meters = &process->meters;
    int count = (int)meters->count, shown = MIN(count, area.rows - 1), name_width = MIN_NAME_WIDTH;
    char part[64] = "the program's own", refused[96] = "";
    if (shown < count)
        snprintf(part, sizeof part, "%d of %d; m lists all", shown, count);
    if (meters->refused)
        snprintf(refused, sizeof refused, "; %s update%s refused",
                 sw_format_count((double)meters->refused).text, sw_plural(meters->refused));
    SW_AUTO_FREE char *remark = sw_format("%s%s", count ? part : "none", refused);
    sw_draw_heading(area, "Meters", remark);
    for (int i = 0; i < shown; i++)
        name_width = MAX(name_width, MIN((int)strlen(meters->items[i].name), area.canvas->width / 3));
    for (int i = 0; i < shown; i++) {
        struct sw_pen pen = sw_pen_at(area.canvas, area.top + 1 + i);
        sw_pen_left(&pen, name_width, SW_STYLE_PLAIN, meters->items[i].name);
        draw_meter(pen, process, &meters->items[i]);
    }
}
