/* Leaks that are easy to blame on the wrong function. The argument names the shape, and the function of that
 * name is the right answer. A smaller leak on a single stack always runs beside it. */
#pragma once
#include "tests/programs/subject.h"

enum { BLOCK = 16 * 1024, PER_TICK = 16, SLOTS = 1 << 16 };

struct node {
    struct node *next;
};

static void *volatile slots[SLOTS];
static struct node *volatile list;
static volatile size_t block = BLOCK;
static unsigned used;

static FRAME void decoy(void)
{
    slots[used++ % SLOTS] = malloc((size_t)BLOCK * PER_TICK / 3);
}

static FRAME void *conjure(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memset(memory, 1, size);
}

static FRAME void *summon(size_t size)
{
    char *memory = conjure(size + 1);
    memory[size] = 0;
    return memory;
}

static inline __attribute__((always_inline)) void *whistle(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

/* Never runs, so only the code shows that the wrappers have other callers. */
static FRAME void dormant(void)
{
    free(summon(block));
    free(conjure(block));
}

static FRAME void through_wrappers(void)
{
    slots[used++ % SLOTS] = summon(block);
}

static FRAME void through_inlined_wrapper(void)
{
    slots[used++ % SLOTS] = whistle(block);
}

static FRAME void keeper(void)
{
    struct node *node = malloc(block);
    node->next = list;
    list = node;
}

static FRAME void loser(void)
{
    *(volatile char *)malloc(block) = 1;
}

/* Its callers keep the blocks, but all of them leak alike. */
static FRAME void *common_callee(void)
{
    return calloc(1, block);
}

static FRAME void recursion(unsigned depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recursion(depth - 1);
    else
        slots[used++ % SLOTS] = malloc(block);
}

#define EIGHT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE(n)                                    \
    static FRAME void call_##n(void (*callee)(void)) \
    {                                                \
        callee();                                    \
    }                                                \
    static FRAME void keep_##n(void)                 \
    {                                                \
        slots[used++ % SLOTS] = common_callee();     \
    }                                                \
    static FRAME void field_##n(void)                \
    {                                                \
        slots[used++ % SLOTS] = malloc(block / 8);   \
    }
EIGHT(DEFINE)
#define CALLER(n) call_##n,
#define KEEPER(n) keep_##n,
#define FIELD(n) field_##n();
static void (*const callers[])(void (*)(void)) = {EIGHT(CALLER)};
static void (*const keepers[])(void) = {EIGHT(KEEPER)};

static FRAME void small_callees(void)
{
    EIGHT(FIELD)
}

static FRAME void warm_up(void (*callee)(void))
{
    for (unsigned i = 0; i < 8 * PER_TICK; i++)
        callers[i % 8](callee);
    slots[0] = whistle(block * PER_TICK * 8);
}

static FRAME void leak_once(const char *shape, void (*function)(void), unsigned turn)
{
    if (function)
        callers[0](function);
    else if (strcmp(shape, "common_callee") == 0)
        keepers[turn % 8]();
    else if (strcmp(shape, "recursion") == 0)
        recursion(turn % 40);
    else
        dormant();
}

int main(int argc, char **argv)
{
#define SHAPE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*function)(void);
    } shapes[] = {SHAPE(through_wrappers), SHAPE(through_inlined_wrapper), SHAPE(keeper), SHAPE(loser),
                  SHAPE(small_callees)};
    void (*function)(void) = NULL;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        function = mode_is(argc, argv, shapes[i].name) ? shapes[i].function : function;
    limit_lifetime();
    if (function)
        warm_up(function);
    for (unsigned turn = 0; turn < 3000 * PER_TICK; turn++) {
        leak_once(argv[argc - 1], function, turn);
        if (turn % PER_TICK == 0) {
            decoy();
            sleep_ms(10);
        }
    }
    return 0;
}
