/* Which meters there are, and which updates were refused. Context: signal, unless a function says otherwise.
 */
#pragma once
#include "agent/abi/meters.h"
#include "agent/core/base/base.h"

#define SW_NO_METER UINT32_MAX

struct sw_meter {
    char name[SW_METER_NAME_SIZE];
    _Atomic uint64_t level __attribute__((aligned(64))); /* the bits of a gauge's double */
} __attribute__((aligned(64)));

/* Ids run from 0 up to this, which only grows. */
uint32_t sw_meters_known(void);

struct sw_meter *sw_meter_at(uint32_t id);
enum sw_meter_type sw_meter_type_of(uint32_t id);

/* The id, or SW_NO_METER. */
uint32_t sw_meter_find(const char *name);

/* sw_meter_find that also finds the span of a name such as request.p99. `part` is "mean" if the name has
 * none. */
uint32_t sw_meter_find_part(const char *name, const char **part);

/* Like sw_meter_find, but adds a meter that is new. SW_NO_METER means that the update is refused, and
 * counted. */
uint32_t sw_meter_obtain(const char *name, enum sw_meter_type type);

enum sw_refusal {
    SW_REFUSED_NAME,
    SW_REFUSED_BUILT_IN,
    SW_REFUSED_TYPE,
    SW_REFUSED_FULL,
    SW_REFUSED_NEGATIVE,
    SW_REFUSED_NOT_FINITE,
    SW_REFUSAL_COUNT,
};
void sw_meter_refuse(enum sw_refusal why, const char *name);
uint64_t sw_meters_refused(void);

/* Context: watcher. Makes notes of the first few names refused for each reason. */
void sw_meters_note_refusals(void);

/* Context: hook, in the child of fork. */
void sw_meter_names_forked(void);
