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
    const struct sw_text_profile *sides[SIDES];
    struct sw_interner same_builds; /* modules */
    struct change whole;
    struct changes functions, stacks;
    bool merged_unnamed;
};

static void find_same_builds(struct comparison *comparison)
{
    struct sw_interner old = {0};
    SW_EACH(build, &comparison->sides[OLD]->builds)
        sw_intern_text(&old, *build);
    size_t count = old.keys.count;
    SW_EACH(build, &comparison->sides[NEW]->builds)
        if (sw_intern(&old, *build, strlen(*build)) < count && strchr(*build, ' '))
            sw_intern_text(&comparison->same_builds, strchr(*build, ' ') + 1);
    sw_interner_free(&old);
}

/* An offset means nothing in another build. NULL for a frame that is left out. */
static const char *name_of(struct comparison *comparison, size_t same_builds,
                           const struct sw_text_frame *frame)
{
    if (comparison->sides[OLD]->is_heap &&
        sw_is_runtime_code(&(struct sw_location){.function = frame->function, .module = frame->module}))
        return NULL;
    if (!strstr(frame->function, "+0x") ||
        sw_intern(&comparison->same_builds, frame->module, strlen(frame->module)) < same_builds)
        return frame->function;
    comparison->merged_unnamed = true;
    return UNNAMED;
}

static void add_to(struct change *change, int side, const struct sw_text_site *site)
{
    change->value[side] += site->value;
    change->variance[side] += site->error * site->error;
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

static void add_site(struct comparison *comparison, size_t same_builds, int side,
                     const struct sw_text_site *site)
{
    char *stack = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&stack, &size);
    const char *owner = NULL;
    const char *first = NULL;
    const char *last = NULL;
    SW_EACH(frame, &site->frames) {
        const char *name = name_of(comparison, same_builds, frame);
        if (!name || (last && strcmp(name, last) == 0))
            continue;
        fprintf(out, "%s%s", last ? "  <  " : "", name);
        first = first ? first : name;
        owner = owner || strcmp(name, UNNAMED) == 0 ? owner : name;
        last = name;
    }
    if (!last)
        fputs(first = site->frames.items->function, out);
    char *source = *site->source && strcmp(site->source, "malloc") != 0
                       ? sw_format(" (%s, not malloc)", site->source)
                       : sw_copy_text("");
    fputs(source, out);
    fclose(out);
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
static const struct sw_text_profile *better_known(const struct comparison *comparison)
{
    return comparison->sides[comparison->sides[OLD]->is_recorded ? OLD : NEW];
}

static enum sw_unit unit_of(const struct comparison *comparison)
{
    return comparison->sides[OLD]->is_heap ? SW_UNIT_BYTES : better_known(comparison)->unit;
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

void sw_write_comparison(FILE *out, const struct sw_text_profile *old, const struct sw_text_profile *new)
{
    struct comparison comparison = {.sides = {old, new},
                                    .whole.name = old->is_heap ? "The whole heap" : "The whole profile"};
    find_same_builds(&comparison);
    size_t same_builds = comparison.same_builds.keys.count;
    for (int side = OLD; side < SIDES; side++)
        SW_EACH(site, &comparison.sides[side]->sites)
            add_site(&comparison, same_builds, side, site);
    SW_SORT(&comparison.functions.list, largest_first);
    SW_SORT(&comparison.stacks.list, largest_first);
    write_functions(out, &comparison);
    write_change(out, &comparison, &comparison.whole);
    write_caveats(out, &comparison);
    free(comparison.functions.list.items);
    free(comparison.stacks.list.items);
    sw_interner_free(&comparison.functions.names);
    sw_interner_free(&comparison.stacks.names);
    sw_interner_free(&comparison.same_builds);
}

static enum sw_frame_kind origin_of(const struct sw_text_frame *frame)
{
    if (strcmp(frame->module, SW_KERNEL_MODULE) == 0)
        return SW_FRAME_KIND_KERNEL;
    if (strcmp(frame->module, SW_JIT_MODULE) == 0)
        return SW_FRAME_KIND_JIT;
    if (strstr(frame->module, ".so") || *frame->module == '[')
        return SW_FRAME_KIND_LIBRARY;
    return *frame->function == '[' ? SW_FRAME_KIND_OTHER : SW_FRAME_KIND_PROGRAM;
}

/* The frames are named as in the text, so that the two agree on which stacks are the same. Free them. */
static struct sw_flame_stack stack_of(struct comparison *comparison, size_t same_builds,
                                      const struct sw_text_site *site)
{
    struct sw_flame_frame *frames = sw_alloc(site->frames.count, sizeof *frames);
    size_t depth = 0;
    for (size_t i = site->frames.count; i-- > 0;) {
        const struct sw_text_frame *frame = &site->frames.items[i];
        const char *name = name_of(comparison, same_builds, frame);
        if (!name && i == 0 && depth == 0)
            name = frame->function;
        bool repeats_unnamed =
            name && depth && strcmp(name, UNNAMED) == 0 && strcmp(frames[depth - 1].name, UNNAMED) == 0;
        if (name && !repeats_unnamed)
            frames[depth++] = (struct sw_flame_frame){name, origin_of(frame)};
    }
    return (struct sw_flame_stack){.frames = frames, .depth = depth};
}

typedef SW_ARRAY(struct sw_flame_stack) stack_list;

/* Frames are matched by name alone, since a folded file knows no modules: each name gets one origin. */
static void unify_origins(stack_list *stacks)
{
    struct sw_interner names = {0};
    struct sw_map origins = {0};
    for (int pass = 0; pass < 2; pass++)
        SW_EACH(stack, stacks)
            for (size_t i = 0; i < stack->depth; i++) {
                struct sw_flame_frame *frame = (struct sw_flame_frame *)&stack->frames[i];
                uint64_t *origin = sw_map_at(&origins, sw_intern(&names, frame->name, strlen(frame->name)));
                if (frame->origin > *origin)
                    *origin = frame->origin;
                frame->origin = (enum sw_frame_kind) * origin;
            }
    sw_map_free(&origins);
    sw_interner_free(&names);
}

bool sw_draw_comparison(FILE *out, const struct sw_text_profile *old, const struct sw_text_profile *new,
                        const char *old_name, const char *new_name)
{
    struct comparison comparison = {.sides = {old, new}};
    find_same_builds(&comparison);
    size_t same_builds = comparison.same_builds.keys.count;
    stack_list stacks = {0};
    for (int side = OLD; side < SIDES; side++)
        SW_EACH(site, &comparison.sides[side]->sites) {
            struct sw_flame_stack stack = stack_of(&comparison, same_builds, site);
            *(side == OLD ? &stack.before : &stack.value) = site->value;
            *SW_PUSH(&stacks) = stack;
            add_to(&comparison.whole, side, site);
        }
    unify_origins(&stacks);

    const struct sw_text_profile *known = better_known(&comparison);
    char *title = sw_format("%s against %s", new_name, old_name);
    char *subtitle = sw_format(
        "Each side is normalised by its total (%s before, %s after), so colours show changes of share.%s",
        amount(&comparison, comparison.whole.value[OLD]).text,
        amount(&comparison, comparison.whole.value[NEW]).text,
        comparison.merged_unnamed ? " Frames without names are merged." : "");
    bool written =
        sw_flame_write_svg(out, &(struct sw_flame){.title = title,
                                                   .subtitle = subtitle,
                                                   .unit = sw_flame_unit_of(unit_of(&comparison)),
                                                   .counted = known->is_recorded ? known->counted : "",
                                                   .stacks = stacks.items,
                                                   .stack_count = stacks.count,
                                                   .differential = true,
                                                   .before_label = old_name,
                                                   .after_label = new_name});
    free(subtitle);
    free(title);
    SW_EACH(stack, &stacks)
        free((void *)stack->frames);
    free(stacks.items);
    sw_interner_free(&comparison.same_builds);
    return written;
}
