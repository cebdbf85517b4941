/* Matches stacks by their functions' names, and lists the changes under the function that made them. */
#include "analyzers/formats/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/draw/flame.h"
#include "analyzers/profile/runtime_code.h"

#define FUNCTIONS_SHOWN 20
#define STACKS_SHOWN 3
#define UNNAMED "[unnamed]"
#define NO_GROUP SIZE_MAX

enum { OLD, NEW, SIDES };

struct change {
    const char *name;
    size_t group; /* of a stack, its function's place in order of arrival */
    double value[SIDES], variance[SIDES];
};

struct changes {
    struct sw_interner names;
    SW_ARRAY(struct change) list;
};

struct comparison {
    const struct sw_side *sides[SIDES];
    struct sw_interner modules; /* first those whose build is the same on both sides */
    size_t same_builds;
    struct change whole;
    struct changes functions, stacks;
    bool merged_unnamed;
};

static void find_same_builds(struct comparison *comparison)
{
    struct sw_interner old = {0};
    SW_EACH(build, &comparison->sides[OLD]->builds.keys)
        sw_intern_text(&old, build->bytes);
    size_t count = old.keys.count;
    SW_EACH(build, &comparison->sides[NEW]->builds.keys) {
        const char *gap = strchr(build->bytes, ' ');
        if (sw_intern(&old, build->bytes, build->size) < count && gap)
            sw_intern_text(&comparison->modules, gap + 1);
    }
    comparison->same_builds = comparison->modules.keys.count;
    sw_interner_free(&old);
}

/* The name by which a frame is matched, or NULL if it is left out. An offset means nothing in another build.
 */
static const char *name_of(struct comparison *comparison, const struct sw_frame *frame)
{
    const char *name = frame->function->name;
    const char *module = frame->at->module ? frame->at->module : "";
    if (comparison->sides[OLD]->is_heap && sw_is_runtime_code(frame->at))
        return NULL;
    if (!strstr(name, "+0x") ||
        sw_intern(&comparison->modules, module, strlen(module)) < comparison->same_builds)
        return name;
    comparison->merged_unnamed = true;
    return UNNAMED;
}

static void add_to(struct change *change, int side, const struct sw_weighted *site)
{
    change->value[side] += site->value;
    change->variance[side] += site->variance;
}

/* Frees `name`. */
static struct change *change_of(struct changes *changes, char *name, size_t group)
{
    size_t index = sw_intern(&changes->names, name, strlen(name));
    if (index == changes->list.count)
        *SW_PUSH(&changes->list) = (struct change){.name = changes->names.keys.items[index].bytes,
                                                   .group = group == NO_GROUP ? index : group};
    free(name);
    return &changes->list.items[index];
}

static void add_site(struct comparison *comparison, int side, const struct sw_weighted *site)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    const char *owner = NULL;
    const char *first = NULL;
    const char *last = NULL;
    for (size_t depth = 0; depth < site->trace->depth; depth++) {
        const char *name = name_of(comparison, &site->trace->frames[depth]);
        if (!name || (last && strcmp(name, last) == 0))
            continue;
        fprintf(out, "%s%s", last ? SW_CALLED_FROM : "", name);
        first = first ? first : name;
        owner = owner || strcmp(name, UNNAMED) == 0 ? owner : name;
        last = name;
    }
    if (!last)
        fputs(first = site->trace->frames->function->name, out);
    char *source = site->source ? sw_format(" (%s, not malloc)", site->source) : sw_copy_text("");
    fputs(source, out);
    char *stack = sw_buffer_close(&text);
    char *name = owner && owner != first ? sw_format("%s under %s%s", first, owner, source)
                                         : sw_format("%s%s", first, source);
    struct change *function = change_of(&comparison->functions, name, NO_GROUP);
    add_to(function, side, site);
    add_to(change_of(&comparison->stacks, stack, function->group), side, site);
    add_to(&comparison->whole, side, site);
    free(source);
}

static double gain_of(const struct change *change)
{
    return change->value[NEW] - change->value[OLD];
}

/* A site that no sample hit may still hold a few gaps' worth. */
static double error_of(const struct comparison *comparison, const struct change *change)
{
    double variance = 0;
    for (int side = OLD; side < SIDES; side++)
        variance += change->value[side] > 0 ? change->variance[side]
                                            : pow(2 * comparison->sides[side]->sample_bytes, 2);
    return sqrt(variance);
}

static bool is_clear(const struct comparison *comparison, const struct change *change)
{
    return fabs(gain_of(change)) > error_of(comparison, change);
}

static int largest_first(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = SW_COMPARE(fabs(gain_of(b)), fabs(gain_of(a)));
    order = order ? order : SW_COMPARE(gain_of(b), gain_of(a));
    return order ? order : strcmp(a->name, b->name);
}

/* A folded file does not say what it measures, so it is taken to be like the other side. */
static const struct sw_side *better_known(const struct comparison *comparison)
{
    return comparison->sides[comparison->sides[OLD]->is_recorded ? OLD : NEW];
}

static enum sw_unit unit_of(const struct comparison *comparison)
{
    return comparison->sides[OLD]->is_heap ? SW_UNIT_BYTES : better_known(comparison)->profile.unit;
}

static struct sw_words amount(const struct comparison *comparison, double value)
{
    return sw_format_value(value, unit_of(comparison));
}

static void write_change(FILE *out, const struct comparison *comparison, const struct change *change)
{
    double gain = gain_of(change);
    double error = error_of(comparison, change);
    sw_text_write(out, change->name, SW_TEXT_PLAIN);
    fprintf(out, " %s %s", gain < 0 ? "lost" : "gained", amount(comparison, fabs(gain)).text);
    if (error > 0)
        fprintf(out, " +/- %s", amount(comparison, error).text);
    fprintf(out, ", from %s to %s", amount(comparison, change->value[OLD]).text,
            amount(comparison, change->value[NEW]).text);
    const double *whole = comparison->whole.value;
    if (!comparison->sides[OLD]->is_heap && change != &comparison->whole && whole[OLD] > 0 && whole[NEW] > 0)
        fprintf(out, " (%s to %s of the profile)", sw_format_percent(change->value[OLD] / whole[OLD]).text,
                sw_format_percent(change->value[NEW] / whole[NEW]).text);
    fputc('\n', out);
}

static void write_stacks(FILE *out, const struct comparison *comparison, size_t group)
{
    size_t count = 0;
    SW_EACH(stack, &comparison->stacks.list)
        if (stack->group == group && gain_of(stack) != 0 && count++ < STACKS_SHOWN)
            sw_text_line(out, "  %s%-10s %s", gain_of(stack) < 0 ? "-" : "+",
                         amount(comparison, fabs(gain_of(stack))).text, stack->name);
    if (count > STACKS_SHOWN)
        sw_text_line(out, "  and %zu more stack%s", count - STACKS_SHOWN, sw_plural(count - STACKS_SHOWN));
}

static void write_functions(FILE *out, const struct comparison *comparison)
{
    size_t clear = 0;
    size_t unclear = 0;
    SW_EACH(function, &comparison->functions.list) {
        if (!is_clear(comparison, function)) {
            unclear += gain_of(function) != 0;
        } else if (clear++ < FUNCTIONS_SHOWN) {
            write_change(out, comparison, function);
            write_stacks(out, comparison, function->group);
            fputc('\n', out);
        }
    }
    if (!clear)
        sw_text_line(out, "No function changed%s.", unclear ? " by more than the sampling error" : "");
    if (clear > FUNCTIONS_SHOWN)
        sw_text_line(out, "Smaller changes not shown: %zu.", clear - FUNCTIONS_SHOWN);
    if (clear && unclear)
        sw_text_line(out, "Changes within the sampling error, not shown: %zu.", unclear);
}

static void write_caveats(FILE *out, const struct comparison *comparison)
{
    if (!comparison->sides[OLD]->is_heap)
        fprintf(out, "Values are each function's own, without its callees. %s\n",
                better_known(comparison)->is_recorded ? "Their sampling error is not taken into account."
                                                      : "Folded stacks do not give their sampling error.");
    else if (error_of(comparison, &comparison->whole) > 0)
        fputs("Sizes are estimates from samples; at least 95% lie within their error.\n", out);
    else
        fputs("Sizes are exact: every block was recorded.\n", out);
    if (comparison->merged_unnamed)
        fputs("Frames without names may be of different builds, so they are merged as " UNNAMED ".\n", out);
}

void sw_write_comparison(FILE *out, const struct sw_side *old, const struct sw_side *new)
{
    struct comparison comparison = {.sides = {old, new},
                                    .whole.name = old->is_heap ? "The whole heap" : "The whole profile"};
    find_same_builds(&comparison);
    for (int side = OLD; side < SIDES; side++)
        SW_EACH(site, &comparison.sides[side]->profile.stacks)
            add_site(&comparison, side, site);
    SW_SORT(&comparison.functions.list, largest_first);
    SW_SORT(&comparison.stacks.list, largest_first);
    write_functions(out, &comparison);
    write_change(out, &comparison, &comparison.whole);
    write_caveats(out, &comparison);
    free(comparison.functions.list.items);
    free(comparison.stacks.list.items);
    sw_interner_free(&comparison.functions.names);
    sw_interner_free(&comparison.stacks.names);
    sw_interner_free(&comparison.modules);
}

/* Frames are named as in the text, so that the two agree on which stacks are the same. They are matched by
 * name alone, since a folded file knows no modules, so each name gets one kind. */
static const struct sw_trace *drawn_trace(struct comparison *comparison, struct sw_tracer *tracer,
                                          const struct sw_trace *trace)
{
    sw_frame_list frames = {0};
    const char *caller = "";
    for (size_t depth = trace->depth; depth-- > 0;) {
        const struct sw_function *function = trace->frames[depth].function;
        const char *name = name_of(comparison, &trace->frames[depth]);
        if (!name && depth == 0 && !frames.count)
            name = function->name;
        if (!name || (strcmp(name, UNNAMED) == 0 && strcmp(caller, UNNAMED) == 0))
            continue;
        struct sw_frame frame = sw_frame_named(tracer, name, NULL, SW_FRAME_KIND_PROGRAM);
        if (function->kind > frame.function->kind)
            frame.function->kind = function->kind;
        *SW_PUSH(&frames) = frame;
        caller = name;
    }
    sw_frames_reverse(&frames);
    const struct sw_trace *drawn = sw_trace_of_frames(tracer, &frames);
    free(frames.items);
    return drawn;
}

bool sw_draw_comparison(FILE *out, const struct sw_side *old, const struct sw_side *new, const char *old_name,
                        const char *new_name)
{
    struct comparison comparison = {.sides = {old, new}};
    find_same_builds(&comparison);
    const struct sw_side *known = better_known(&comparison);
    struct sw_profile drawn[SIDES] = {
        [NEW] = {.unit = unit_of(&comparison), .counted = known->is_recorded ? known->profile.counted : ""}};
    for (int side = OLD; side < SIDES; side++)
        SW_EACH(site, &comparison.sides[side]->profile.stacks)
            sw_profile_add(&drawn[side], drawn_trace(&comparison, new->tracer, site->trace), site->value);

    char *title = sw_format("%s against %s", new_name, old_name);
    char *subtitle = sw_format(
        "Each side is normalised by its total (%s before, %s after), so colours show changes of share.%s",
        amount(&comparison, drawn[OLD].total).text, amount(&comparison, drawn[NEW].total).text,
        comparison.merged_unnamed ? " Frames without names are merged." : "");
    struct sw_flame flame = {
        .title = title, .subtitle = subtitle, .before_label = old_name, .after_label = new_name};
    bool written = sw_flame_write_svg(out, &drawn[OLD], &drawn[NEW], &flame);
    free(subtitle);
    free(title);
    sw_profile_free(&drawn[OLD]);
    sw_profile_free(&drawn[NEW]);
    sw_interner_free(&comparison.modules);
    return written;
}
