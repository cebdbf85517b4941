/* Top's model on rings that the test makes, and its layout at any size. */
/* schedule: sleeps */
#include <fcntl.h>
#include <locale.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "injector/top/layout.h"
#include "tests/support/unit.h"

#define SLOTS 8
#define SECOND 1000000000ULL

struct ring {
    int file;
    char path[128];
    struct {
        struct sw_ring header;
        struct sw_ring_slot slots[SLOTS];
    } image;
};

static char folder[] = "/tmp/selfwatch-test-top-XXXXXX";

/* In its nth second the process uses n% of a core, and has n KiB. */
static void publish(struct ring *ring, int seconds)
{
    while (seconds--) {
        uint64_t n = ++ring->image.header.published;
        ring->image.slots[(n - 1) % SLOTS] = (struct sw_ring_slot){
            (n + 1) * SECOND,
            {[SW_COUNTER_CPU_NS] = n * (n + 1) / 2 * SECOND / 100, [SW_COUNTER_RESIDENT_BYTES] = n * 1024}};
    }
    assert_int_equal(pwrite(ring->file, &ring->image, sizeof ring->image, 0), sizeof ring->image);
}

static void begin(struct ring *ring, uint32_t pid, int seconds)
{
    *ring = (struct ring){.image.header = {.magic = SW_RING_MAGIC,
                                           .format = SW_RING_FORMAT,
                                           .slots_offset = sizeof(struct sw_ring),
                                           .slot_count = SLOTS,
                                           .counter_count = SW_COUNTER_COUNT,
                                           .pid = pid,
                                           .started_ns = SECOND}};
    snprintf(ring->path, sizeof ring->path, "%s/" SW_RING_PREFIX "%u", folder, pid);
    ring->file = open(ring->path, O_RDWR | O_CREAT, 0600);
    assert_int_equal(flock(ring->file, LOCK_SH), 0);
    publish(ring, seconds);
}

static void end(struct ring *ring)
{
    unlink(ring->path);
    close(ring->file);
}

TEST(history_is_there_at_once_and_follows_the_ring_round)
{
    struct ring ring;
    struct sw_top_model model = {0};
    begin(&ring, 7, 3);
    for (uint64_t published = 3; published < 2 * SW_TOP_HISTORY; published += 5, publish(&ring, 5)) {
        sw_top_refresh(&model, folder, 0);
        assert_int_equal(model.chosen->points, published);
        const struct sw_top_point *point;
        for (size_t age = 0; (point = sw_top_point(model.chosen, age)); age++) {
            assert_true(point->values[SW_CHART_CPU] == (float)((published - age) * 10000000));
            assert_true(point->values[SW_CHART_MEMORY] == (float)((published - age) * 1024));
        }
    }
    end(&ring);
    sw_top_model_free(&model);
}

TEST(an_ended_process_stays_for_a_while_or_while_it_is_chosen)
{
    struct ring first, second, third;
    struct sw_top_model model = {0};
    begin(&second, 8, 20);
    begin(&third, 9, 1);
    sw_top_refresh(&model, folder, 0);
    end(&second);
    end(&third);
    begin(&first, 7, 0);
    sw_top_refresh(&model, folder, 1000);
    assert_int_equal(model.processes.count, 3);
    sw_top_refresh(&model, folder, 60000);
    assert_int_equal(model.processes.count, 2);
    assert_true(model.chosen->ended && model.chosen->view.header.pid == 8);
    assert_int_equal(model.chosen->points, SLOTS - 1);
    sw_top_choose(&model, -5);
    sw_top_refresh(&model, folder, 61000);
    assert_int_equal(model.processes.count, 1);
    assert_false(model.chosen->ended);
    end(&first);
    sw_top_model_free(&model);
}

static void scribble(unsigned *seed, char *text, size_t size)
{
    static const char *const pieces[] = {"\033[2J", "门",     "e\xcc\x81", "\xff", "\xc2\x9b",
                                         " ",       " from ", "\n",        "%s",   "word"};
    *text = '\0';
    for (size_t length = pick(seed, size - 8); strlen(text) < length;)
        snprintf(text + strlen(text), 8, "%s", pieces[pick(seed, SW_COUNT_OF(pieces))]);
}

static void invent_process(unsigned *seed, struct sw_top_process *process)
{
    struct sw_ring *header = &process->view.header;
    scribble(seed, header->program, sizeof header->program);
    header->rule_count = pick(seed, SW_RING_MAX_RULES + 1);
    for (uint32_t i = 0; i < header->rule_count; i++)
        header->rules[i] = (struct sw_ring_rule){.kind = pick(seed, SW_INCIDENT_COUNT),
                                                 .state = pick(seed, SW_RULE_STATE_COOLDOWN + 1),
                                                 .value = pick(seed, 2) ? 1e300 : -5,
                                                 .threshold = pick(seed, 3)};
    process->points = pick(seed, 2 * SW_TOP_HISTORY);
    for (size_t i = 0; i < SW_TOP_HISTORY; i++)
        process->history[i].values[pick(seed, SW_CHART_COUNT)] = (float)rand_r(seed);
    struct sw_top_detail *detail = process->detail = sw_alloc(1, sizeof *detail);
    detail->threads.total = detail->threads.count = pick(seed, 12);
    for (struct sw_top_thread *at = detail->threads.items; at < detail->threads.items + detail->threads.count;
         at++) {
        scribble(seed, at->name, sizeof at->name);
        scribble(seed, at->place, sizeof at->place);
    }
    detail->incidents.count = pick(seed, 4);
    for (unsigned i = 0; i < detail->incidents.count; i++) {
        scribble(seed, detail->incidents.items[i].summary, 200);
        scribble(seed, detail->incidents.items[i].report, 400);
    }
}

static void assert_only_text(const struct sw_canvas *canvas)
{
    for (int i = 0; i < canvas->width * canvas->height; i++) {
        wchar_t character = canvas->cells[i].character;
        if (!character)
            assert_true(i % canvas->width && wcwidth(canvas->cells[i - 1].character) == 2);
        else if (wcwidth(character) == 2)
            assert_true((i + 1) % canvas->width && !canvas->cells[i + 1].character);
        else
            assert_int_equal(wcwidth(character), 1);
        assert_true(canvas->unicode || character < 0x7f);
    }
}

TEST(any_page_at_any_size_holds_only_text)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (unsigned round = 0; round < 600; round++) {
        unsigned seed = round;
        struct sw_top_model model = {0};
        for (unsigned count = pick(&seed, 4); count; count--)
            invent_process(&seed,
                           model.chosen = *SW_PUSH(&model.processes) = sw_alloc(1, sizeof *model.chosen));
        struct sw_top_view view = {.page = round % 2 ? SW_PAGE_OVERVIEW : pick(&seed, SW_PAGE_HELP + 1),
                                   .scroll = (int)pick(&seed, 30)};
        scribble(&seed, view.message, 100);
        unsigned most = round % 3 ? 180 : 12;
        struct sw_canvas canvas =
            sw_canvas_new((int)pick(&seed, most), (int)pick(&seed, most / 3), pick(&seed, 2));
        sw_top_draw(&canvas, &model, &view);
        assert_only_text(&canvas);
        sw_canvas_free(&canvas);
        sw_top_model_free(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(history_is_there_at_once_and_follows_the_ring_round),
        cmocka_unit_test(an_ended_process_stays_for_a_while_or_while_it_is_chosen),
        cmocka_unit_test(any_page_at_any_size_holds_only_text),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
