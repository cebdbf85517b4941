#include "agent/core/heap/alloc_shares.h"

#include "agent/core/base/pages.h"

#define MAX_PROBES 16U

/* A bank's larger table is mapped only if its first overflows, since even untouched pages count against the
 * program's limits. A key may be in both. */
static const size_t table_cells[] = {1024, 32768}; /* powers of two */
#define TABLES SW_COUNT_OF(table_cells)

struct cell {
    _Atomic uint64_t key; /* the stack above the tid; 0 if the cell is free */
    struct sw_amount amount;
};

/* Hooks add to one bank while the watcher frees the cells of the other. */
static struct bank {
    _Atomic uint32_t writers;
    atomic_bool used[TABLES];
    _Atomic(void *) cells[TABLES];
} banks[2];

static _Atomic unsigned open_bank;

static bool add_to_table(struct bank *bank, size_t table, uint64_t key, struct sw_amount amount)
{
    struct cell *cells = sw_pages_once(&bank->cells[table], table_cells[table] * sizeof *cells);
    if (!cells)
        return false;
    if (!bank->used[table])
        bank->used[table] = true;
    uint64_t hash = sw_mix(key);
    for (unsigned probe = 0; probe < MAX_PROBES; probe++) {
        struct cell *cell = &cells[(hash + probe) & (table_cells[table] - 1)];
        uint64_t found = cell->key;
        if ((!found && atomic_compare_exchange_strong(&cell->key, &found, key)) || found == key) {
            sw_amount_add_atomically(&cell->amount, amount);
            return true;
        }
    }
    return false;
}

static bool add_to(struct bank *bank, uint64_t key, struct sw_amount amount)
{
    for (size_t table = 0; table < TABLES; table++)
        if (add_to_table(bank, table, key, amount))
            return true;
    return false;
}

bool sw_alloc_share_add(uint32_t stack, int tid, struct sw_amount amount)
{
    if (!tid)
        return false;
    for (;;) {
        unsigned index = open_bank;
        banks[index].writers++;
        bool open = index == open_bank;
        bool added = open && add_to(&banks[index], (uint64_t)stack << 32 | (uint32_t)tid, amount);
        banks[index].writers--;
        if (open)
            return added;
    }
}

/* A thread that is still adding to this bank may have found its cell already, so then the keys stay. */
static void empty_table(struct bank *bank, size_t table, sw_share_taker *take)
{
    bool unused = !bank->writers;
    if (!bank->used[table])
        return;
    struct cell *cells = bank->cells[table];
    for (struct cell *cell = cells; cell < cells + table_cells[table]; cell++) {
        uint64_t key = cell->key;
        if (!key)
            continue;
        struct sw_amount amount = sw_amount_take(&cell->amount);
        if (unused)
            cell->key = 0;
        if (amount.bytes || amount.blocks)
            take((uint32_t)(key >> 32), (int)(uint32_t)key, amount);
    }
    if (unused)
        bank->used[table] = false;
}

static void empty_closed(struct bank *bank, sw_share_taker *take)
{
    for (size_t table = 0; table < TABLES; table++)
        empty_table(bank, table, take);
}

void sw_alloc_shares_drain(sw_share_taker *take)
{
    unsigned was_open = open_bank;
    empty_closed(&banks[!was_open], take);
    open_bank = !was_open;
    if (banks[was_open].writers)
        sw_nap(100 * SW_MICROSECOND);
    empty_closed(&banks[was_open], take);
}

void sw_alloc_shares_forked(void)
{
    for (unsigned i = 0; i < 2; i++) {
        banks[i].writers = 0;
        empty_closed(&banks[i], sw_share_discard);
    }
}
