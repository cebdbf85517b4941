#include "analyzers/detect/growth.h"

#define MINUTE_NS 60000000000ULL
#define DAY_NS (MINUTE_NS * 60 * 24)
/* The shortest window is leak.gap, and each lane's is this many times the one before, so that a few lanes
 * cover seconds to weeks. */
#define LANE_RATIO 3
/* Lanes whose windows are whole days, in which a daily cycle cancels out. */
#define DAY_LANES 4

/* Growth that needs longer than this to reach the threshold may be the morning of a daily cycle. It is left
 * to the lanes that compare whole days, unless it comes to many times the threshold. */
#define SLOW_NS (10 * MINUTE_NS)
#define MANY_TIMES 32

/* Collectors commonly let a heap double before they collect it, beside a young generation. */
#define HEADROOM_RATIO 2
#define YOUNG_GENERATION (48.0 * 1024 * 1024)

static double level_of(const struct sw_growth *self, const struct sw_growth_reading *reading)
{
    if (self->plan.subject == SW_GROWTH_OF_SURVIVORS)
        return reading->survivors;
    return self->plan.subject == SW_GROWTH_OF_COUNTED ? reading->counted : reading->resident;
}

/* Caps the noise at the sampling error of two readings' difference. The square root is Newton's, since the
 * agent has no libm. */
static double within_sampling_error(double noise, const struct sw_growth_reading *reading)
{
    double variance = 2 * reading->sample_bytes * reading->counted;
    while (variance > 0 && noise * noise > 1.01 * variance)
        noise = (noise + variance / noise) / 2;
    return variance > 0 ? noise : 0;
}

static void add_lane(struct sw_growth *self, uint64_t window_ns, unsigned steps)
{
    while (steps < SW_FLOORS && steps * window_ns < self->plan.for_ns)
        steps += 3;
    if (steps < SW_FLOORS && self->lane_count < SW_GROWTH_LANES) {
        self->lanes[self->lane_count].window_ns = window_ns;
        self->lanes[self->lane_count++].steps = steps;
    }
}

void sw_growth_begin(struct sw_growth *self, const struct sw_growth_plan *plan)
{
    self->plan = *plan;
    uint64_t window_ns = (plan->gap_ns + plan->interval_ns - 1) / plan->interval_ns * plan->interval_ns;
    for (; window_ns < DAY_NS / 2; window_ns *= LANE_RATIO)
        add_lane(self, window_ns, 6);
    window_ns = DAY_NS;
    for (int i = 0; i < DAY_LANES; i++, window_ns *= LANE_RATIO)
        add_lane(self, window_ns, 3);
}

double sw_growth_threshold(const struct sw_growth *self, const struct sw_growth_lane *lane)
{
    return self->plan.growth + 2 * lane->noise;
}

const struct sw_growth_lane *sw_growth_nearest(const struct sw_growth *self)
{
    const struct sw_growth_lane *nearest = self->lanes;
    for (const struct sw_growth_lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++)
        if (lane->gain * sw_growth_threshold(self, nearest) > nearest->gain * sw_growth_threshold(self, lane))
            nearest = lane;
    return nearest;
}

unsigned sw_growth_slot(const struct sw_growth *self, const struct sw_growth_lane *lane, unsigned position)
{
    return (unsigned)(lane - self->lanes) * SW_GROWTH_LANE_SLOTS +
           (lane->oldest + position) % SW_GROWTH_LANE_SLOTS;
}

static struct sw_growth_trough *trough(struct sw_growth_lane *lane, unsigned position)
{
    return &lane->troughs[(lane->oldest + position) % SW_GROWTH_LANE_SLOTS];
}

static void drop_candidate(struct sw_growth *self, struct sw_growth_lane *lane)
{
    if (lane->has_candidate)
        self->plan.release(self->plan.context, sw_growth_slot(self, lane, lane->kept));
    lane->has_candidate = false;
}

static void keep_newest(struct sw_growth *self, struct sw_growth_lane *lane, unsigned count)
{
    for (; lane->kept > count; lane->kept--, lane->oldest = (lane->oldest + 1) % SW_GROWTH_LANE_SLOTS)
        self->plan.release(self->plan.context, sw_growth_slot(self, lane, 0));
}

/* A trough is known only afterwards, so each clearly lower level replaces the window's snapshot. */
static void seek_trough(struct sw_growth *self, struct sw_growth_lane *lane, double level)
{
    struct sw_growth_trough *candidate = trough(lane, lane->kept);
    if (lane->has_candidate &&
        level > level_of(self, &candidate->reading) - self->plan.growth / 8 - lane->noise)
        return;
    uint64_t previous_ns = lane->kept ? trough(lane, lane->kept - 1)->snapshot.time_ns : 0;
    candidate->snapshot =
        self->plan.take(self->plan.context, sw_growth_slot(self, lane, lane->kept), previous_ns);
    candidate->reading = self->now;
    lane->has_candidate = true;
}

/* A snapshot at the same level as the last would show no growth. */
static void settle_candidate(struct sw_growth *self, struct sw_growth_lane *lane)
{
    if (!lane->has_candidate)
        return;
    if (lane->kept &&
        __builtin_fabs(level_of(self, &trough(lane, lane->kept)->reading) -
                       level_of(self, &trough(lane, lane->kept - 1)->reading)) < self->plan.growth / 32) {
        drop_candidate(self, lane);
        return;
    }
    lane->has_candidate = false;
    lane->kept++;
    keep_newest(self, lane, self->plan.snapshots);
}

static void measure(struct sw_growth *self, struct sw_growth_lane *lane)
{
    sw_floors_add(&lane->floors, lane->low);
    if (self->plan.subject == SW_GROWTH_OF_COUNTED) {
        double change =
            (sw_floors_noise(&lane->floors) - lane->noise) / (lane->floors.count > SW_FLOORS ? 16 : 1);
        lane->noise = within_sampling_error(lane->noise + change, &self->now);
    }
    lane->gain = sw_floors_gain(&lane->floors, lane->steps);
}

static void follow_climb(struct sw_growth *self, struct sw_growth_lane *lane)
{
    struct sw_climb *climb = &lane->climb;
    double height = climb->top.level - climb->foot.level;
    if (lane->awake && climb->top.time_ns && lane->high.level > climb->top.level + lane->noise + height / 16)
        climb->top = lane->high;
    if (lane->low.level > lane->crest)
        lane->crest = lane->low.level;
    if (climb->top.time_ns && lane->low.level < (climb->foot.level + lane->crest) / 2 &&
        lane->low.time_ns > climb->top.time_ns) {
        climb->top.level -= 2 * lane->noise;
        /* Over a window or two, a single jump would look like a slope. */
        if (climb->top.level - climb->foot.level > self->plan.growth / 2 + 2 * lane->noise &&
            climb->top.time_ns > climb->foot.time_ns + lane->window_ns / 2 * 5)
            sw_sawtooth_remember(&self->sawtooth, climb);
        *climb = (struct sw_climb){0};
    }
}

static void wake_or_sleep(struct sw_growth *self, struct sw_growth_lane *lane)
{
    struct sw_climb *climb = &lane->climb;
    double rise = lane->low.level - sw_floors_lowest(&lane->floors, lane->steps);
    bool rising =
        lane->floors.count > 1 && rise >= self->plan.growth / 2 + (lane->awake ? 0.5 : 1) * lane->noise;
    if (rising && (!lane->awake || !climb->top.time_ns)) {
        *climb = (struct sw_climb){sw_floors_foot(&lane->floors, lane->steps), lane->high};
        lane->crest = lane->low.level;
    }
    lane->awake = rising;
    if (!rising && lane->window_ns < DAY_NS)
        keep_newest(self, lane, 0);
}

static bool looks_like_a_leak(const struct sw_growth *self, const struct sw_growth_lane *lane)
{
    if (!lane->awake || lane->floors.count < lane->steps || lane->gain < sw_growth_threshold(self, lane) ||
        !sw_floors_rise_steadily(&lane->floors, lane->steps, lane->noise))
        return false;
    double step = lane->gain / lane->steps;
    if (lane->window_ns < DAY_NS) {
        bool slow = step * SLOW_NS < self->plan.growth * (double)lane->window_ns;
        bool stopped =
            lane != self->lanes && level_of(self, &self->now) + lane->noise < lane->low.level + step / 3;
        if (stopped || (slow && lane->gain < MANY_TIMES * self->plan.growth))
            return false;
    }
    /* The climb may have begun with a jump or a pause, so its slope is taken from the last windows. */
    struct sw_climb climb = {lane->climb.foot, lane->low};
    double height = climb.top.level - climb.foot.level;
    if (height < lane->gain)
        height = lane->gain;
    climb.foot.level = climb.top.level - height;
    climb.top.time_ns = climb.foot.time_ns + (uint64_t)(height / step * (double)lane->window_ns);
    return !sw_sawtooth_explain(&self->sawtooth, &climb);
}

/* How much of a rise in resident memory went into room that was there before and has not grown. */
static double first_touches(const struct sw_growth *self, double rise, double more_room)
{
    double touches = more_room > 0 ? rise - 2 * more_room : rise;
    return touches > 0 && !self->now.room_passes_limit ? touches : 0;
}

static bool snapshots_confirm(const struct sw_growth *self, struct sw_growth_lane *lane)
{
    if (lane->kept < self->plan.snapshots)
        return false;
    if (self->plan.subject == SW_GROWTH_OF_SURVIVORS)
        return true;
    const struct sw_growth_reading *first = &trough(lane, 0)->reading,
                                   *last = &trough(lane, lane->kept - 1)->reading;
    double gain = level_of(self, last) - level_of(self, first);
    struct sw_leak_snapshot series[SW_GROWTH_MAX_SNAPSHOTS];
    for (unsigned i = 0; i < lane->kept; i++)
        series[i] = trough(lane, i)->snapshot;
    bool heap_grows = sw_leak_confirmed(series, lane->kept);
    if (self->plan.subject == SW_GROWTH_OF_COUNTED) {
        double touches =
            first_touches(self, last->mapped - first->mapped, last->mapped_room - first->mapped_room);
        return heap_grows && (touches <= 0 ||
                              (gain > touches && lane->gain * (gain - touches) >= self->plan.growth * gain));
    }
    if (heap_grows || gain <= 0)
        return false;
    /* A vector's capacity rises in rare steps, while the part in use rises steadily. */
    if (sw_leak_outgrown(series, &series[lane->kept - 1], gain / 2))
        return true;
    /* While less is resident than is counted, resident growth is only counted memory being touched for the
     * first time. */
    double excess = last->resident - last->counted, variance = last->sample_bytes * last->counted;
    return first_touches(self, gain, last->resident_room - first->resident_room) <= 0 &&
           excess >= lane->gain / 2 && excess * excess > 4 * 4 * variance &&
           last->counted - first->counted < gain / 4;
}

static void judge_headroom(struct sw_growth *self, struct sw_growth_lane *lane)
{
    const struct sw_growth_reading *first = &trough(lane, 0)->reading,
                                   *last = &trough(lane, lane->kept - 1)->reading;
    bool is_collected = self->plan.subject == SW_GROWTH_OF_COUNTED &&
                        last->committed - first->committed > (last->counted - first->counted) * 3 / 4;
    if (is_collected && self->headroom <= 0)
        self->headroom = HEADROOM_RATIO * (lane->low.level - lane->gain) + YOUNG_GENERATION;
    self->in_headroom = is_collected && lane->low.level < self->headroom;
}

static enum sw_growth_change confirm(struct sw_growth *self, struct sw_growth_lane *lane)
{
    const struct sw_growth_lane *known = self->pace.lane;
    double step = lane->gain / lane->steps;
    self->witness = lane;
    judge_headroom(self, lane);
    struct sw_known_growth growth = {.from = trough(lane, 0)->reading.work,
                                     .to = trough(lane, lane->kept - 1)->reading.work,
                                     .window_ns = lane->window_ns,
                                     .foot = lane->climb.foot.level,
                                     .level = lane->low.level,
                                     .step = step};
    /* A slower lane confirms late, when the work may have stopped already. */
    if (!known || lane <= known)
        sw_aftermath_begin(&self->aftermath, &growth, &self->now.work);
    if (known && step * (double)known->window_ns < 4 * self->pace.step * (double)lane->window_ns)
        return SW_GROWTH_GOES_ON;
    self->pace = (struct sw_growth_pace){.lane = lane, .step = step, .mark = lane->low.level};
    return SW_GROWTH_CONFIRMED;
}

/* For how many windows noise could hide the confirmed growth. */
static double hidden_windows(const struct sw_growth_pace *pace)
{
    return 3 * pace->lane->noise / pace->step;
}

static bool levels_off(struct sw_growth_pace *pace)
{
    const struct sw_growth_lane *lane = pace->lane;
    if (lane->low.level < pace->mark + pace->step / 2)
        return ++pace->idle >= lane->steps / 2.0 + hidden_windows(pace);
    if (pace->idle > pace->longest_idle)
        pace->longest_idle = pace->idle;
    pace->idle = 0;
    pace->mark = lane->low.level;
    return false;
}

bool sw_growth_had_stopped(const struct sw_growth *self)
{
    const struct sw_growth_pace *pace = &self->pace;
    return pace->lane && pace->idle > pace->longest_idle && pace->idle >= hidden_windows(pace) &&
           level_of(self, &self->now) < pace->mark + pace->step / 2;
}

/* Slower lanes must not report growth that has already ended. */
static void start_afresh(struct sw_growth *self)
{
    self->pace = (struct sw_growth_pace){0};
    for (struct sw_growth_lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        drop_candidate(self, lane);
        keep_newest(self, lane, 0);
    }
}

static enum sw_growth_change end_window(struct sw_growth *self, struct sw_growth_lane *lane)
{
    measure(self, lane);
    settle_candidate(self, lane);
    follow_climb(self, lane);
    wake_or_sleep(self, lane);
    if (self->pace.lane == lane && levels_off(&self->pace)) {
        start_afresh(self);
        return SW_GROWTH_LEVELLED_OFF;
    }
    return looks_like_a_leak(self, lane) && snapshots_confirm(self, lane) ? confirm(self, lane)
                                                                          : SW_GROWTH_NO_CHANGE;
}

enum sw_growth_change sw_growth_add(struct sw_growth *self, const struct sw_growth_reading *reading)
{
    self->now = *reading;
    struct sw_trend_point point = {reading->time_ns, level_of(self, reading)};
    uint64_t interval_ns = self->plan.interval_ns;
    sw_aftermath_add(&self->aftermath, &reading->work, point.level);
    enum sw_growth_change outcome = SW_GROWTH_NO_CHANGE;
    for (struct sw_growth_lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        if (!lane->ends_ns) {
            lane->ends_ns = point.time_ns + lane->window_ns - interval_ns - interval_ns / 2;
            lane->low = lane->high = point;
        }
        if (point.level < lane->low.level)
            lane->low = point;
        if (point.level > lane->high.level)
            lane->high = point;
        /* A few snapshots a day cost nothing, and save days of waiting. */
        if (lane->awake || (lane->window_ns >= DAY_NS && lane->floors.count))
            seek_trough(self, lane, point.level);
        if (point.time_ns < lane->ends_ns)
            continue;
        lane->ends_ns = 0;
        const struct sw_growth_lane *witness = self->witness;
        enum sw_growth_change found = end_window(self, lane);
        if (found > outcome || found == SW_GROWTH_LEVELLED_OFF)
            outcome = found;
        else
            self->witness = witness;
    }
    return outcome;
}
