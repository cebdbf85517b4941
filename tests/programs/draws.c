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
#define OWN(name) sw_frame_named(&tracer, name, NULL, SW_FRAME_KIND_PROGRAM)
#define FROM(kind, name) sw_frame_named(&tracer, name, NULL, SW_FRAME_KIND_##kind)
#define LIB(name) FROM(LIBRARY, name)
#define STACK(...) trace_of((struct sw_frame[]){__VA_ARGS__, {0}})

static struct sw_tracer tracer;
static struct sw_profile before, after = {.unit = SW_UNIT_NS};

/* The frames are outermost first, and end with an empty one. */
static const struct sw_trace *trace_of(const struct sw_frame *frames)
{
    static sw_frame_list list;
    for (; frames->at; frames++)
        *SW_PUSH(&list) = *frames;
    sw_frames_reverse(&list);
    return sw_trace_of_frames(&tracer, &list);
}

static void add(double ms, const struct sw_thread_id *thread, const struct sw_trace *trace)
{
    sw_profile_put(&after, (struct sw_weighted){.trace = trace, .value = ms * 1e6}, thread);
}

static bool draw_flame(const char *view)
{
    const struct sw_thread_id server = {"server", 7}, odd = {"thread " HOSTILE, 0};
    add(300, &server, STACK(OWN("main"), OWN("serve"), OWN("render"), LIB("memcpy")));
    add(100, &server, STACK(OWN("main"), OWN("serve"), OWN("parse"), OWN("parse"), LIB("operator[]")));
    add(149.9, &server, STACK(OWN("main"), OWN("serve"), OWN("parse")));
    add(0.1, &server, STACK(OWN("main"), OWN("serve"), OWN("parse"), OWN("too_narrow_to_draw")));
    add(150, &odd, STACK(OWN("main"), OWN("Log"), LIB("write"), FROM(KERNEL, "vfs_write")));
    add(100, &odd, STACK(OWN("main"), OWN("eval"), FROM(JIT, "compiled_script")));
    add(200, NULL, STACK(OWN("main"), OWN(HOSTILE)));
    struct sw_flame flame = {.title = "CPU time in " HOSTILE,
                             .subtitle = "5 s at 999 Hz",
                             .inverted = strcmp(view, "inverted") == 0,
                             .by_thread = strcmp(view, "by-thread") == 0};
    return sw_flame_write_svg(stdout, NULL, &after, &flame);
}

static bool draw_change(void)
{
    const char *const names[] = {"grows", "stays", "shrinks", "vanishes"};
    const double before_ms[] = {100, 200, 300, 400}, after_ms[] = {1200, 400, 400, 0};
    for (size_t i = 0; i < COUNT(names); i++) {
        const struct sw_trace *trace = STACK(OWN("main"), OWN(names[i]));
        sw_profile_add(&before, trace, before_ms[i] * 1e6);
        sw_profile_add(&after, trace, after_ms[i] * 1e6);
    }
    struct sw_flame flame = {.title = "Change", .before_label = HOSTILE, .after_label = "new"};
    return sw_flame_write_svg(stdout, &before, &after, &flame);
}

/* Each stack spells a different number, a frame for each digit, under frames that all of them share. */
static bool draw_many_stacks(void)
{
    enum { STACKS = 100000, SHARED = 10, DEPTH = 25 };
    static char names[DEPTH][10][32];
    for (int depth = 0; depth < DEPTH; depth++)
        for (int digit = 0; digit < 10; digit++)
            snprintf(names[depth][digit], sizeof names[0][0], "level%d_digit%d", depth, digit);
    for (int i = 0; i < STACKS; i++) {
        struct sw_frame frames[DEPTH + 1] = {0};
        for (int depth = 0, rest = i; depth < DEPTH; rest /= depth++ < SHARED ? 1 : 10)
            frames[depth] = OWN(names[depth][depth < SHARED ? 0 : rest % 10]);
        sw_profile_add(&after, trace_of(frames), 1);
    }
    after.unit = SW_UNIT_COUNT;
    return sw_flame_write_svg(stdout, NULL, &after, &(struct sw_flame){.title = "Many"});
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
