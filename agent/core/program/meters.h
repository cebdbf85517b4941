/* The program's own counters, gauges and spans. Nothing is mapped or touched until it uses one.
 * Context: signal, unless a function says otherwise. */
#pragma once
#include "agent/abi/meters.h"
#include "agent/api/selfwatch.h"
#include "agent/core/program/meter_names.h"

/* The calls of selfwatch.h. */
void sw_meter_count(const char *name, uint64_t amount);
void sw_meter_set(const char *name, double level);
void sw_meter_add(const char *name, double amount);
selfwatch_span sw_meter_begin(const char *name);
void sw_meter_end(selfwatch_span span);
void sw_meter_record(const char *name, uint64_t ns);

/* Sums the threads' shares. `id` is below sw_meters_known(). */
void sw_meter_read(uint32_t id, struct sw_meter_value *value);

/* Whether this process has updated any, as opposed to inheriting them. */
bool sw_meters_were_used(void);
/* sw_meters_were_used, for one meter. `id` may be SW_NO_METER. */
bool sw_meter_was_used(uint32_t id);

/* False if the thread surely has not touched this counter or span. */
struct sw_thread;
bool sw_meter_concerns(uint32_t id, const struct sw_thread *thread);

/* Context: hook, in the child of fork. Names and gauges describe the memory that it inherits, so they stay.
 * Counters and spans start from zero, so that sums over processes count nothing twice. */
void sw_meters_forked(void);
