#include "agent/core/program/meter_names.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/state/agent.h"

/* A thread fills in a draft of its own, and then one exchange makes that the next meter. So none ever waits
 * for another, which may be the one that its signal interrupted, or be gone after a fork. */
#define DRAFTS (4 * SW_MAX_METERS)
#define INDEX_SLOTS (4 * SW_MAX_METERS)
#define NOTED_PER_REASON 3U

union entry {
    struct {
        uint32_t hash;
        uint16_t draft;
        uint8_t type, used;
    };
    uint64_t word;
};

struct refused_name {
    _Atomic uint32_t hash;
    atomic_bool ready;
    bool noted, cut;
    char name[SW_METER_NAME_SIZE];
};

struct table {
    _Atomic uint64_t entries[SW_MAX_METERS];
    _Atomic uint16_t index[INDEX_SLOTS]; /* id + 1, by hash; it may lag behind `entries` */
    atomic_bool taken[DRAFTS];
    struct refused_name refused_names[SW_REFUSAL_COUNT][NOTED_PER_REASON];
    struct sw_meter drafts[DRAFTS];
};

static _Atomic(void *) mapped;
static _Atomic uint32_t known;
static _Atomic uint64_t refused;

static union entry entry_at(uint32_t id)
{
    struct table *table = mapped;
    return (union entry){.word = table->entries[id]};
}

uint32_t sw_meters_known(void)
{
    return known;
}

struct sw_meter *sw_meter_at(uint32_t id)
{
    struct table *table = mapped;
    return &table->drafts[entry_at(id).draft];
}

enum sw_meter_type sw_meter_type_of(uint32_t id)
{
    return entry_at(id).type;
}

/* Never 0. */
static uint32_t hash_of(const char *name)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < SW_METER_NAME_SIZE && name[i]; i++)
        hash = hash * 129 + (unsigned char)name[i];
    return (uint32_t)sw_mix(hash) | 1U << 31;
}

static bool is_named(uint32_t id, const char *name, uint32_t hash)
{
    return entry_at(id).hash == hash && strcmp(sw_meter_at(id)->name, name) == 0;
}

static uint32_t look_up(struct table *table, const char *name, uint32_t hash)
{
    for (uint32_t at = hash, listed; (listed = table->index[at % INDEX_SLOTS]); at++)
        if (is_named(listed - 1, name, hash))
            return listed - 1;
    return SW_NO_METER;
}

/* A thread that finds a meter missing from the index adds it, on behalf of the thread that created the meter.
 */
static void announce(struct table *table, uint32_t id)
{
    for (uint32_t seen = known; seen <= id && !atomic_compare_exchange_weak(&known, &seen, id + 1);)
        continue;
    for (uint32_t at = entry_at(id).hash;; at++) {
        uint16_t listed = 0;
        if (atomic_compare_exchange_strong(&table->index[at % INDEX_SLOTS], &listed, (uint16_t)(id + 1)) ||
            listed == id + 1)
            return;
    }
}

static uint16_t write_draft(struct table *table, const char *name)
{
    uint16_t draft = 0;
    while (draft < DRAFTS && (table->taken[draft] || atomic_exchange(&table->taken[draft], true)))
        draft++;
    if (draft < DRAFTS) {
        memset(table->drafts[draft].name, 0, SW_METER_NAME_SIZE);
        memcpy(table->drafts[draft].name, name, strnlen(name, SW_METER_NAME_SIZE - 1));
    }
    return draft;
}

static uint32_t append(struct table *table, const char *name, uint32_t hash, enum sw_meter_type type)
{
    union entry ours = {.hash = hash, .draft = DRAFTS, .type = (uint8_t)type, .used = true};
    uint32_t id = 0;
    for (; id < SW_MAX_METERS; id++) {
        uint64_t none = 0;
        if (!table->entries[id]) {
            if (ours.draft == DRAFTS && (ours.draft = write_draft(table, name)) == DRAFTS)
                return SW_NO_METER;
            if (atomic_compare_exchange_strong(&table->entries[id], &none, ours.word))
                return id;
        }
        if (is_named(id, name, hash))
            break;
    }
    if (ours.draft < DRAFTS)
        table->taken[ours.draft] = false;
    return id < SW_MAX_METERS ? id : SW_NO_METER;
}

uint32_t sw_meter_find(const char *name)
{
    return name && known ? look_up(mapped, name, hash_of(name)) : SW_NO_METER;
}

static bool is_built_in(const char *name)
{
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        if (name[0] == sw_counters[counter].name[0] && strcmp(name, sw_counters[counter].name) == 0)
            return true;
    return false;
}

/* Libraries' constructors run before the agent's, and what they count is kept for it. */
static struct table *open_table(void)
{
    if (sw_agent.phase == SW_OFF || sw_vfork_child_is_sandboxed)
        return NULL;
    return sw_pages_once(&mapped, sizeof(struct table));
}

static uint32_t refuse(enum sw_refusal why, const char *name)
{
    sw_meter_refuse(why, name);
    return SW_NO_METER;
}

uint32_t sw_meter_obtain(const char *name, enum sw_meter_type type)
{
    uint32_t id = sw_meter_find(name);
    if (id == SW_NO_METER) {
        struct table *table = open_table();
        if (!name || !sw_meter_name_is_valid(name))
            return refuse(SW_REFUSED_NAME, name);
        if (is_built_in(name))
            return refuse(SW_REFUSED_BUILT_IN, name);
        if (!table || (id = append(table, name, hash_of(name), type)) == SW_NO_METER)
            return refuse(SW_REFUSED_FULL, name);
        announce(table, id);
    }
    return sw_meter_type_of(id) == type ? id : refuse(SW_REFUSED_TYPE, name);
}

void sw_meter_refuse(enum sw_refusal why, const char *name)
{
    struct table *table = open_table();
    refused++;
    name = name ? name : "";
    uint32_t hash = hash_of(name);
    for (unsigned i = 0; table && i < NOTED_PER_REASON; i++) {
        struct refused_name *refused_name = &table->refused_names[why][i];
        uint32_t theirs = refused_name->hash;
        if (!theirs && atomic_compare_exchange_strong(&refused_name->hash, &theirs, hash)) {
            size_t length = strnlen(name, SW_METER_NAME_SIZE - 1);
            for (size_t at = 0; at < length; at++)
                refused_name->name[at] = (char)(name[at] >= ' ' && name[at] <= '~' ? name[at] : '?');
            refused_name->cut = name[length] != '\0';
            refused_name->ready = true;
            return;
        }
        if (theirs == hash)
            return;
    }
}

uint64_t sw_meters_refused(void)
{
    return refused;
}

static void note(enum sw_refusal why, const struct refused_name *refused_name, bool is_last)
{
    static const char *const reasons[SW_REFUSAL_COUNT] = {
        "its name must be 1 to 63 letters, digits, '_', '.' or '-', and start with a letter or '_'",
        "a built-in counter has that name",
        "it was first used as a ",
        "a process can have only 256 meters",
        "the amount or the duration was negative",
        "the value would not be a finite number",
    };
    _Static_assert(SW_MAX_METERS == 256 && SW_METER_NAME_SIZE == 64, "the reasons give these");
    uint32_t id = why == SW_REFUSED_TYPE ? sw_meter_find(refused_name->name) : SW_NO_METER;
    sw_note(SW_NOTE_BAD_SETTING, "an update of the meter \"%s%s\" was refused, because %s%s%s",
            refused_name->name, refused_name->cut ? "..." : "", reasons[why],
            id == SW_NO_METER ? "" : sw_meter_types[sw_meter_type_of(id)],
            is_last ? "; any others like it are only counted" : "");
}

void sw_meters_note_refusals(void)
{
    struct table *table = mapped;
    if (!table && refused)
        sw_note(SW_NOTE_FEATURE_OFF, "the program's meters are off, for lack of memory");
    for (enum sw_refusal why = 0; table && why < SW_REFUSAL_COUNT; why++)
        for (unsigned i = 0; i < NOTED_PER_REASON; i++) {
            struct refused_name *refused_name = &table->refused_names[why][i];
            if (refused_name->ready && !refused_name->noted) {
                refused_name->noted = true;
                note(why, refused_name, i + 1 == NOTED_PER_REASON);
            }
        }
}

void sw_meter_names_forked(void)
{
    if (refused)
        refused = 0;
}

uint32_t sw_meter_find_part(const char *name, const char **part)
{
    char stem[SW_METER_NAME_SIZE] = "";
    const char *dot = strrchr(name, '.');
    uint32_t id = sw_meter_find(name);
    *part = "mean";
    if (id != SW_NO_METER || !dot || (size_t)(dot - name) >= sizeof stem)
        return id;
    memcpy(stem, name, (size_t)(dot - name));
    *part = dot + 1;
    id = sw_meter_find(stem);
    return id != SW_NO_METER && sw_meter_type_of(id) == SW_METER_SPAN ? id : SW_NO_METER;
}
