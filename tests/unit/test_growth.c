/* Drives the leak decision through simulated seconds and weeks of a sampled heap, on the default settings. */
#include "tests/support/unit.h"

#include <math.h>

#include "analyzers/detect/growth.h"

#define SECOND 1000000000ULL
#define MIB 1048576.0
#define SAMPLE (MIB / 2)
#define HOUR 3600.0
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define THIN_STACKS 300U

enum { LEAK, CACHE, CYCLE, SITES };

/* Sizes are in MiB and times in seconds. */
struct program {
    double rate, from, until, stair, resumes; /* what it leaks; `until` and `resumes` are 0 for never */
    double slow_rate;
    bool thin;
    double cache, turnover; /* the share of it that is replaced in a second */
    double climb, period, climbs_until, daily, warm, warm_time;
    double unseen_rate, untouched; /* resident memory that grows, and counted memory that is not resident */
    /* What it leaks is in a vector; or in mappings of this size, which with `fixed` are never more than one.
     */
    bool vector, fixed, limited, reserved;
    double chunk;
    double works_until, works_again; /* 0 for never */
};

struct outcome {
    unsigned confirmed, levelled_off, taken;
    double first_at, last_at, levelled_at, gained[SITES];
    enum sw_aftermath_verdict verdict; /* when it first levelled off */
};

static struct world {
    struct sw_growth growth;
    uint64_t random, now_ns, emptied_ns;
    double size[SITES];
    unsigned samples[SITES], taken;
    double turnover;
    bool thin;
    double capacity; /* of the vector, in bytes */
    struct sw_work work;
    struct sw_heap_row *rows[SW_GROWTH_SLOTS];
    double held[SW_GROWTH_SLOTS][SITES];
    uint64_t times[SW_GROWTH_SLOTS];
} world;

static double uniform(void)
{
    world.random = world.random * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((double)(world.random >> 11) + 0.5) / 9007199254740992.0;
}

static unsigned roughly(double mean, double variance)
{
    double drawn = mean + sqrt(-2 * variance * log(uniform())) * cos(2 * M_PI * uniform());
    return drawn > 0 ? (unsigned)lround(drawn) : 0;
}

static unsigned poisson(double mean)
{
    if (mean > 12)
        return roughly(mean, mean);
    unsigned count = 0;
    double left = mean > 0 ? uniform() * exp(mean) : 0;
    while (left > 1) {
        left *= uniform();
        count++;
    }
    return count;
}

static unsigned some_of(unsigned count, double share)
{
    double mean = count * share;
    unsigned drawn = share >= 1 ? count : share < 0.1 ? poisson(mean) : roughly(mean, mean * (1 - share));
    return drawn < count ? drawn : count;
}

static void resize(int site, double size, double turnover)
{
    double kept = fmin(size, world.size[site] * (1 - turnover));
    if (kept < world.size[site])
        world.samples[site] -= some_of(world.samples[site], 1 - kept / world.size[site]);
    world.samples[site] += poisson((size - kept) * MIB / SAMPLE);
    world.size[site] = size;
}

static struct sw_heap_row row(uint32_t stack, double samples, double fresh)
{
    return (struct sw_heap_row){.stack = stack,
                                .bytes = (uint64_t)(samples * SAMPLE),
                                .variance = samples * SAMPLE * SAMPLE,
                                .new_variance = fmax(fresh, 0) * SAMPLE * SAMPLE};
}

static void release(void *context, unsigned slot)
{
    (void)context;
    free(world.rows[slot]);
    world.rows[slot] = NULL;
}

/* How many of the samples of a site were in the snapshot of that time. */
static double survivors(unsigned slot, int site, uint64_t previous_ns)
{
    unsigned first = slot - slot % SW_GROWTH_LANE_SLOTS;
    double kept = site == CACHE ? pow(1 - world.turnover, (double)(world.now_ns - previous_ns) / SECOND) : 1;
    if (site == CYCLE && world.emptied_ns >= previous_ns)
        return 0;
    for (unsigned i = first; i < first + SW_GROWTH_LANE_SLOTS; i++)
        if (world.rows[i] && world.times[i] == previous_ns)
            return fmin(world.held[i][site] * kept, world.samples[site]);
    return 0;
}

static struct sw_leak_snapshot take(void *context, unsigned slot, uint64_t previous_ns)
{
    release(context, slot);
    unsigned stacks = world.thin ? THIN_STACKS : 1, count = 0;
    struct sw_heap_row *rows = calloc(SITES + stacks, sizeof *rows);
    for (int site = CACHE; site < SITES; site++, count++)
        rows[count] =
            row(count, world.samples[site], world.samples[site] - survivors(slot, site, previous_ns));
    unsigned old = (unsigned)survivors(slot, LEAK, previous_ns);
    for (unsigned i = 0; i < stacks; i++, count++) {
        unsigned samples = (world.samples[LEAK] + i) / stacks, fresh = samples - (old + i) / stacks;
        rows[count] = row(count, samples, fresh);
    }
    if (world.capacity > 0)
        rows[count - 1] = (struct sw_heap_row){
            .stack = count - 1, .bytes = (uint64_t)world.capacity, .usual_size = (uint64_t)world.capacity};
    for (int site = 0; site < SITES; site++)
        world.held[slot][site] = world.samples[site];
    world.rows[slot] = rows;
    world.times[slot] = world.now_ns;
    world.taken++;
    return (struct sw_leak_snapshot){world.now_ns, rows, count};
}

static void advance(const struct program *p, double t, double phase)
{
    double leaking = fmax((p->until > 0 ? fmin(t, p->until) : t) - p->from, 0);
    if (p->resumes > 0)
        leaking += fmax(t - p->resumes, 0);
    if (p->stair > 0)
        leaking = ceil(leaking / p->stair) * p->stair;
    resize(LEAK, p->rate * leaking + p->slow_rate * t, 0);
    resize(CACHE, p->cache + p->untouched, p->turnover);
    double cycle = p->daily > 0 ? p->daily * (1 - cos(2 * M_PI * (t / DAY + phase))) / 2 : 0;
    if (p->warm > 0)
        cycle += p->warm * (1 - exp(-t / p->warm_time));
    if (p->climb > 0 && (p->climbs_until <= 0 || t < p->climbs_until)) {
        double part = fmod(t, p->period) / p->period;
        if (part * p->period < 1 && p->daily <= 0) {
            resize(CYCLE, 0, 0);
            world.emptied_ns = world.now_ns;
        }
        cycle += p->climb * part;
    }
    resize(CYCLE, cycle, 0);
}

static void note(struct outcome *outcome, enum sw_growth_change change, double t)
{
    if (change == SW_GROWTH_LEVELLED_OFF && !outcome->levelled_off++) {
        outcome->levelled_at = t;
        outcome->verdict = sw_aftermath_judge(&world.growth.aftermath);
    }
    if (change != SW_GROWTH_CONFIRMED)
        return;
    outcome->last_at = t;
    if (outcome->confirmed++)
        return;
    outcome->first_at = t;
    const struct sw_growth_lane *lane = world.growth.witness;
    unsigned first = sw_growth_slot(&world.growth, lane, 0),
             last = sw_growth_slot(&world.growth, lane, lane->kept - 1);
    for (int site = 0; site < SITES; site++)
        outcome->gained[site] = (world.held[last][site] - world.held[first][site]) * SAMPLE / MIB;
}

/* An idle program still has its timers. */
static void work(const struct program *p, double t)
{
    bool idle = p->works_until > 0 && t > p->works_until && !(p->works_again > 0 && t > p->works_again);
    double seconds = (double)(world.now_ns - world.work.time_ns) / SECOND;
    world.work.time_ns = world.now_ns;
    world.work.done[SW_WORK_CPU_NS] += seconds * (idle ? 2e6 : 2e7) * (0.5 + uniform());
    world.work.done[SW_WORK_IO_CALLS] += seconds * (10 + (idle ? 0 : poisson(200)));
}

static struct sw_growth_reading read_world(const struct program *p, double touched)
{
    double leaked = world.samples[LEAK] * SAMPLE;
    struct sw_growth_reading reading = {
        .time_ns = world.now_ns,
        .counted = leaked + (world.samples[CACHE] + world.samples[CYCLE]) * SAMPLE,
        .resident = (world.size[LEAK] + p->cache + world.size[CYCLE] + touched) * MIB,
        .sample_bytes = SAMPLE,
        .room_passes_limit = p->limited,
        .work = world.work};
    reading.resident_room = p->fixed ? 0 : reading.resident;
    if (p->vector) {
        world.capacity = exp2(ceil(log2(world.size[LEAK] * MIB + 1)));
        reading.counted += world.capacity - leaked;
    }
    if (p->chunk > 0) {
        reading.mapped = leaked;
        reading.committed = p->reserved ? leaked : 0;
        reading.mapped_room = (p->fixed ? 1 : ceil(world.size[LEAK] / p->chunk)) * p->chunk * MIB;
    }
    return reading;
}

/* The seed also shifts the readings against the program's own clock. */
static struct outcome run(struct program program, double seconds, unsigned seed)
{
    memset(&world, 0, sizeof world);
    world.random = seed * 0x9e3779b97f4a7c15ULL + 1;
    world.turnover = program.turnover;
    world.thin = program.thin;
    /* Runs of days are read less often, to be quick. */
    unsigned interval = seconds > 2 * DAY ? 10 : 1;
    struct sw_growth_plan plan = {program.unseen_rate > 0 || program.vector ? SW_GROWTH_OF_RESIDENT
                                                                            : SW_GROWTH_OF_COUNTED,
                                  16 * MIB,
                                  5 * SECOND,
                                  2 * SECOND,
                                  interval * SECOND,
                                  3,
                                  take,
                                  release,
                                  NULL};
    sw_growth_begin(&world.growth, &plan);
    struct outcome outcome = {0};
    double shift = uniform(), phase = uniform();
    for (unsigned tick = 1; tick <= seconds; tick += interval) {
        double t = tick - shift;
        advance(&program, t, phase);
        world.now_ns = (uint64_t)(t * SECOND) + SECOND;
        if (program.works_until > 0)
            work(&program, t);
        double touched = program.unseen_rate * t;
        if (program.untouched > 0)
            touched = fmin(touched, program.untouched);
        struct sw_growth_reading reading = read_world(&program, touched);
        note(&outcome, sw_growth_add(&world.growth, &reading), t);
    }
    outcome.taken = world.taken;
    for (unsigned slot = 0; slot < SW_GROWTH_SLOTS; slot++)
        release(NULL, slot);
    return outcome;
}

/* Of 200 runs at least `least` are in time, and none takes three times as long. */
static void assert_found(struct program program, double within, unsigned min_found)
{
    unsigned in_time = 0;
    for (unsigned seed = 0; seed < 200; seed++) {
        struct program shifted = program;
        shifted.from += program.from > 0 ? seed % 6 : 0;
        struct outcome outcome = run(shifted, shifted.from + 3 * within, seed);
        assert_true(outcome.first_at > shifted.from);
        in_time += outcome.first_at <= shifted.from + within;
    }
    print_message("%u of 200 within %.0f s\n", in_time, within);
    assert_in_range(in_time, min_found, 200);
}

static void assert_silent(struct program program, double seconds, unsigned seeds)
{
    for (unsigned seed = 0; seed < seeds; seed++) {
        struct outcome outcome = run(program, seconds, seed);
        if (outcome.confirmed)
            fail_msg("seed %u raised an alarm at %.0f s", seed, outcome.first_at);
    }
}

TEST(a_fast_leak_is_found_in_15_s)
{
    assert_found((struct program){.rate = 5}, 15, 198);
    assert_found((struct program){.rate = 5, .from = 40}, 15, 198);
    assert_found((struct program){.rate = 5, .cache = 2000}, 15, 198);
    assert_found((struct program){.rate = 5, .from = 40, .thin = true}, 15, 198);
}

TEST(and_beside_a_churning_cache)
{
    assert_found((struct program){.rate = 5, .cache = 100, .turnover = 1}, 15, 190);
    assert_found((struct program){.rate = 5, .from = 600, .cache = 100, .turnover = 1}, 15, 190);
    assert_found((struct program){.rate = 5, .from = 60, .cache = 100, .turnover = 0.3, .thin = true}, 15,
                 190);
}

TEST(and_after_a_transient)
{
    assert_found((struct program){.rate = 5, .from = 6, .climb = 1000, .period = 5, .climbs_until = 5}, 15,
                 198);
}

TEST(and_as_a_staircase)
{
    for (int stair = 2; stair <= 4; stair++)
        assert_found((struct program){.rate = 5, .from = 20, .stair = stair}, 15, 190);
    assert_found((struct program){.rate = 5, .from = 20, .stair = 10}, 60, 198);
}

TEST(a_mebibyte_a_second_is_found_in_a_minute)
{
    assert_found((struct program){.rate = 1, .from = 20}, 60, 190);
}

TEST(a_slow_leak_is_blamed_beneath_a_daily_cycle)
{
    for (unsigned seed = 0; seed < 10; seed++) {
        struct program program = {.slow_rate = 1 / HOUR, .daily = seed % 2 ? 10 : 240, .cache = 50};
        struct outcome outcome = run(program, 2 * WEEK, seed);
        assert_int_equal(outcome.confirmed, 1);
        assert_int_equal(outcome.levelled_off, 0);
        assert_true(outcome.first_at < WEEK);
        assert_true(outcome.gained[LEAK] > 2 * outcome.gained[CYCLE]);
    }
}

TEST(a_fast_leak_does_not_wait_for_slow_snapshots)
{
    struct program program = {.slow_rate = 1 / HOUR, .daily = 240, .rate = 5, .from = 1.5 * DAY};
    for (unsigned seed = 0; seed < 5; seed++)
        assert_in_range(run(program, program.from + 20, seed).first_at, program.from, program.from + 15);
}

TEST(a_daily_cycle_is_no_leak)
{
    assert_silent((struct program){.daily = 10}, 3 * WEEK, 4);
    assert_silent((struct program){.daily = 240, .cache = 100, .turnover = 0.5}, 3 * WEEK, 4);
    assert_silent((struct program){.daily = 240}, 2 * DAY, 4);
}

TEST(a_plateau_is_no_leak_and_takes_few_snapshots)
{
    const double turnovers[] = {1, 0.25, 0.02, 0.001};
    for (size_t i = 0; i < 4; i++) {
        struct program program = {.cache = 100, .turnover = turnovers[i]};
        assert_silent(program, 2 * DAY, 2);
        assert_in_range(run(program, HOUR, 1).taken, 0, HOUR / 5);
        program.cache = 2000;
        assert_silent(program, 2 * WEEK, 1);
    }
}

TEST(a_short_warm_up_is_no_leak)
{
    for (int seconds = 1; seconds <= 7; seconds++) {
        assert_silent((struct program){.rate = 10, .until = seconds}, 600, 30);
        assert_silent((struct program){.rate = 10, .from = 31, .until = 31 + seconds}, 600, 30);
    }
    assert_silent((struct program){.warm = 200, .warm_time = 3}, 600, 100);
    assert_silent((struct program){.warm = 200, .warm_time = 4 * HOUR}, 2 * WEEK, 3);
}

TEST(only_the_first_climb_can_raise_an_alarm)
{
    const double periods[] = {2, 3, 5, 7, 9, 11, 14, 20, 33, 60, 150, 600, 3600},
                 heights[] = {20, 40, 100, 1000};
    unsigned late = 0;
    for (unsigned i = 0; i < 13 * 4 * 3; i++) {
        struct program program = {.period = periods[i % 13], .climb = heights[i / 13 % 4]};
        struct outcome outcome = run(program, fmax(HOUR, 12 * program.period), i);
        if (outcome.last_at > (program.period > 7 ? program.period + 2 : 0)) {
            print_message("%.0f MiB every %.0f s: alarm at %.0f s\n", program.climb, program.period,
                          outcome.last_at);
            late++;
        }
        assert_int_equal(outcome.levelled_off, outcome.confirmed);
    }
    assert_int_equal(late, 0);
    assert_in_range(run((struct program){.period = 300, .climb = 200}, 3 * WEEK, 1).last_at, 0, 310);
}

TEST(a_leak_is_found_beneath_a_sawtooth)
{
    assert_found((struct program){.rate = 1, .period = 5, .climb = 100}, 180, 190);
}

TEST(growth_levels_off_and_resumes)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        struct program program = {.rate = 5, .until = 40};
        struct outcome outcome = run(program, HOUR, seed);
        assert_int_equal(outcome.confirmed, 1);
        assert_in_range(outcome.levelled_at, 40, 55);
        program.resumes = 100;
        outcome = run(program, 200, seed);
        assert_int_equal(outcome.confirmed, 2);
        assert_int_equal(outcome.levelled_off, 1);
        assert_false(sw_growth_had_stopped(&world.growth));
        run(program, 46, seed);
        assert_true(sw_growth_had_stopped(&world.growth) || !world.growth.pace.lane);
    }
}

TEST(noise_does_not_level_a_leak_off)
{
    for (unsigned seed = 0; seed < 20; seed++)
        assert_int_equal(
            run((struct program){.rate = 5, .cache = 100, .turnover = 1}, HOUR, seed).levelled_off, 0);
}

TEST(resident_growth_counts_unless_it_is_a_first_touch)
{
    assert_found((struct program){.unseen_rate = 5, .cache = 100}, 15, 195);
    assert_silent((struct program){.unseen_rate = 5, .untouched = 500, .cache = 100}, 600, 50);
    assert_silent((struct program){.unseen_rate = 0.001, .rate = 5}, 600, 50);
}

TEST(first_touches_count_only_if_the_room_grows_or_passes_the_limit)
{
    assert_silent((struct program){.rate = 5, .chunk = 4000, .fixed = true}, 600, 50);
    assert_silent((struct program){.unseen_rate = 5, .fixed = true}, 600, 50);
    assert_found((struct program){.rate = 5, .chunk = 4000, .fixed = true, .limited = true}, 15, 198);
    assert_found((struct program){.rate = 5, .chunk = 1}, 15, 198);
    assert_found((struct program){.rate = 5, .chunk = 64}, 20, 190);
}

TEST(a_collected_heap_may_double_and_no_more)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        struct program program = {.rate = 5, .from = 10, .cache = 200, .chunk = 4, .reserved = true};
        assert_int_equal(run(program, 50, seed).confirmed, 1);
        assert_true(world.growth.in_headroom);
        run(program, 90, seed);
        assert_false(world.growth.in_headroom);
        program.reserved = false;
        assert_int_equal(run(program, 50, seed).confirmed, 1);
        assert_false(world.growth.in_headroom);
    }
}

TEST(a_vector_that_doubles_is_growth)
{
    assert_found((struct program){.rate = 5, .vector = true}, 20, 198);
    assert_found((struct program){.rate = 1, .from = 20, .vector = true, .cache = 100}, 60, 190);
}

TEST(a_full_cache_is_told_from_the_end_of_the_work)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        struct program program = {.rate = 5, .until = 20 + seed % 40, .works_until = HOUR};
        assert_int_equal(run(program, 200, seed).verdict, SW_WORK_WENT_ON);
        program.works_until = program.until;
        struct outcome outcome = run(program, 200, seed);
        assert_int_equal(outcome.levelled_off, 1);
        assert_int_equal(outcome.verdict, SW_WORK_STOPPED);
        assert_int_equal(sw_aftermath_judge(&world.growth.aftermath), SW_WORK_STOPPED);
        program.works_again = 180;
        run(program, 200, seed);
        assert_int_equal(sw_aftermath_judge(&world.growth.aftermath), SW_WORK_WENT_ON);
        program.resumes = 180;
        for (int seconds = 181; seconds < 190; seconds++) {
            run(program, seconds, seed);
            assert_int_equal(sw_aftermath_judge(&world.growth.aftermath), SW_WORK_STOPPED);
        }
        program = (struct program){.climb = 200, .period = 40, .climbs_until = 39, .works_until = 39};
        assert_int_equal(run(program, 100, seed).verdict, SW_GIVEN_BACK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fast_leak_is_found_in_15_s),
        cmocka_unit_test(and_beside_a_churning_cache),
        cmocka_unit_test(and_after_a_transient),
        cmocka_unit_test(and_as_a_staircase),
        cmocka_unit_test(a_mebibyte_a_second_is_found_in_a_minute),
        cmocka_unit_test(a_slow_leak_is_blamed_beneath_a_daily_cycle),
        cmocka_unit_test(a_fast_leak_does_not_wait_for_slow_snapshots),
        cmocka_unit_test(a_daily_cycle_is_no_leak),
        cmocka_unit_test(a_plateau_is_no_leak_and_takes_few_snapshots),
        cmocka_unit_test(a_short_warm_up_is_no_leak),
        cmocka_unit_test(only_the_first_climb_can_raise_an_alarm),
        cmocka_unit_test(a_leak_is_found_beneath_a_sawtooth),
        cmocka_unit_test(growth_levels_off_and_resumes),
        cmocka_unit_test(noise_does_not_level_a_leak_off),
        cmocka_unit_test(resident_growth_counts_unless_it_is_a_first_touch),
        cmocka_unit_test(first_touches_count_only_if_the_room_grows_or_passes_the_limit),
        cmocka_unit_test(a_collected_heap_may_double_and_no_more),
        cmocka_unit_test(a_vector_that_doubles_is_growth),
        cmocka_unit_test(a_full_cache_is_told_from_the_end_of_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
