/* Draws sample graphs on standard output, for the tests that look at them in a browser.
 * usage: draws flame|inverted|by-thread|change|many-stacks|locks|page    page: HTML with only the scripts
 * link: sw_report */
#include <stdlib.h>
#include <string.h>

#include "analyzers/draw/flame.h"
#include "analyzers/draw/lock_graph.h"
#include "analyzers/draw/scripts.h"

#define HOSTILE "]]></metadata><script>window.injected=1</script>\"&\x1b[31m\n\xff"
#define COUNT(array) (sizeof(array) / sizeof *(array))
// clang-format off
#define OWN(name) {name, SW_FRAME_KIND_PROGRAM}
#define LIB(name) {name, SW_FRAME_KIND_LIBRARY}
#define STACK(ms, ...) {.frames = (const struct sw_flame_frame[]){__VA_ARGS__}, \
    .depth = sizeof((struct sw_flame_frame[]){__VA_ARGS__}) / sizeof(struct sw_flame_frame), .value = (ms) * 1e6}
// clang-format on

static bool draw_flame(const char *view)
{
    struct sw_flame_stack stacks[] = {
        STACK(300, OWN("main"), OWN("serve"), OWN("render"), LIB("memcpy")),
        STACK(100, OWN("main"), OWN("serve"), OWN("parse"), OWN("parse"), LIB("operator[]")),
        STACK(149.9, OWN("main"), OWN("serve"), OWN("parse")),
        STACK(0.1, OWN("main"), OWN("serve"), OWN("parse"), OWN("too_narrow_to_draw")),
        STACK(150, OWN("main"), OWN("Log"), LIB("write"), {"vfs_write", SW_FRAME_KIND_KERNEL}),
        STACK(100, OWN("main"), OWN("eval"), {"compiled_script", SW_FRAME_KIND_JIT}),
        STACK(200, OWN("main"), OWN(HOSTILE)),
    };
    for (size_t i = 0; i < COUNT(stacks); i++)
        stacks[i].thread = i < 4 ? "server (7)" : i < 6 ? "thread " HOSTILE : NULL;
    return sw_flame_write_svg(stdout, &(struct sw_flame){.title = "CPU time in " HOSTILE,
                                                         .inverted = strcmp(view, "inverted") == 0,
                                                         .by_thread = strcmp(view, "by-thread") == 0,
                                                         .subtitle = "5 s at 999 Hz",
                                                         .unit = SW_FLAME_NANOSECONDS,
                                                         .stacks = stacks,
                                                         .stack_count = COUNT(stacks)});
}

static bool draw_change(void)
{
    struct sw_flame_stack stacks[] = {
        STACK(1200, OWN("main"), OWN("grows")),
        STACK(400, OWN("main"), OWN("stays")),
        STACK(400, OWN("main"), OWN("shrinks")),
        STACK(0, OWN("main"), OWN("vanishes")),
    };
    const double before_ms[] = {100, 200, 300, 400};
    for (size_t i = 0; i < COUNT(stacks); i++)
        stacks[i].before = before_ms[i] * 1e6;
    return sw_flame_write_svg(stdout, &(struct sw_flame){.title = "Change",
                                                         .unit = SW_FLAME_NANOSECONDS,
                                                         .stacks = stacks,
                                                         .stack_count = COUNT(stacks),
                                                         .differential = true,
                                                         .before_label = HOSTILE,
                                                         .after_label = "new"});
}

/* Each stack spells a different number, a frame for each digit, under frames that all of them share. */
static bool draw_many_stacks(void)
{
    enum { STACKS = 100000, SHARED = 10, DEPTH = 25 };
    static char names[DEPTH][10][32];
    static struct sw_flame_frame frames[STACKS][DEPTH];
    static struct sw_flame_stack stacks[STACKS];
    for (int depth = 0; depth < DEPTH; depth++)
        for (int digit = 0; digit < 10; digit++)
            snprintf(names[depth][digit], sizeof names[0][0], "level%d_digit%d", depth, digit);
    for (int i = 0; i < STACKS; i++) {
        for (int depth = 0, rest = i; depth < DEPTH; rest /= depth++ < SHARED ? 1 : 10)
            frames[i][depth] = (struct sw_flame_frame)OWN(names[depth][depth < SHARED ? 0 : rest % 10]);
        stacks[i] = (struct sw_flame_stack){.frames = frames[i], .depth = DEPTH, .value = 1};
    }
    return sw_flame_write_svg(stdout,
                              &(struct sw_flame){.title = "Many", .stacks = stacks, .stack_count = STACKS});
}

/* Cycles of three threads and of one, a crowd and a chain behind the first, and a wait that is no cycle. */
static bool draw_locks(void)
{
    enum { NAMED = 8, CROWD = 20 };
    struct sw_drawn_thread threads[NAMED + CROWD] = {
        {"billing", 4250, 0, "post_entry ledger.c:57", NULL},
        {"audit", 4251, 1, "read_balance accounts.c:22", NULL},
        {"mailer", 4252, 2, "enqueue mail.c:9", NULL},
        {HOSTILE, 4253, 3, HOSTILE, NULL},
        {"exporter", 4254, 1, "dump export.c:40", NULL},
        {"cron", 4255, 4, NULL, NULL},
        {"backup", 4256, SW_DRAWN_NONE, NULL, NULL},
        {"reader", 4257, 5, "load disk.c:3", NULL},
    };
    for (int i = 0; i < CROWD; i++)
        threads[NAMED + i] = (struct sw_drawn_thread){"worker", 4300 + i, 0, "serve http.c:88", NULL};
    const struct sw_drawn_lock locks[] = {
        {"ledger_lock", 1, "reconcile audit.c:70", NULL, NULL},
        {"outbox_lock", 2, "flush mail.c:31", NULL, NULL},
        {"accounts_lock", 0, "charge billing.c:114", NULL, NULL},
        {HOSTILE, 3, NULL, NULL, NULL},
        {"export_lock", 4, "dump export.c:38", NULL, NULL},
        {"disk_lock", 6, "save disk.c:20", NULL, NULL},
    };
    return sw_lock_graph_write_svg(
        stdout, &(struct sw_lock_drawing){"Deadlock in myapp", threads, COUNT(threads), locks, COUNT(locks)});
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "locks") == 0)
        return !draw_locks();
    if (strcmp(what, "change") == 0)
        return !draw_change();
    if (strcmp(what, "page") == 0)
        return printf("<!doctype html><style>%s%s</style><script>%s%s</script><div id=heat></div><div "
                      "id=flame></div>",
                      sw_flame_css, sw_heat_map_css, sw_flame_js, sw_heat_map_js) < 0;
    return !(strcmp(what, "many-stacks") == 0 ? draw_many_stacks() : draw_flame(what));
}
