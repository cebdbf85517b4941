#include "analyzers/run/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/output.h"
#include "analyzers/base/text.h"
#include "analyzers/run/listing.h"

#define DEATHS "deaths"
/* Well above the limit of other JSON files, since older versions never forgot a death. */
#define MAX_FACTS_MIB 256

static json_t *parse(int file, struct sw_error *error)
{
    struct stat status;
    FILE *stream = fdopen(file, "r");
    if (!stream)
        sw_out_of_memory();
    bool too_large = fstat(file, &status) != 0 || status.st_size > MAX_FACTS_MIB << 20;
    json_t *json = too_large ? NULL : json_loadf(stream, 0, NULL);
    fclose(stream);
    if (json_is_object(json))
        return json;
    json_decref(json);
    if (too_large)
        sw_fail(error, "it is larger than %d MiB", MAX_FACTS_MIB);
    else
        sw_fail(error, "it is damaged");
    return NULL;
}

static void prune_deaths(struct sw_run_facts *facts, int recordings)
{
    const json_t *deaths = json_object_get(facts->json, DEATHS);
    struct sw_listing listing = {0};
    if (deaths && sw_list_recordings(&listing, recordings) == 0) {
        json_t *kept = json_object();
        SW_EACH(name, &listing.names) {
            SW_AUTO_FREE char *key = sw_text_safe(*name, SW_TEXT_PLAIN);
            json_object_set(kept, key, json_object_get(deaths, key));
        }
        sw_facts_set_group(facts, DEATHS, kept);
    }
    sw_listing_free(&listing);
}

bool sw_facts_load(struct sw_run_facts *facts, int recordings, struct sw_error *error)
{
    int file = recordings < 0 ? -ENOENT : sw_file_open(recordings, SW_FACTS_FILE);
    json_t *json = file < 0 ? NULL : parse(file, error);
    *facts = (struct sw_run_facts){.json = json ?: json_object(), .unreadable = !json && file != -ENOENT};
    prune_deaths(facts, recordings);
    if (facts->unreadable && file < 0)
        sw_fail_errno(error, file, "it cannot be opened");
    return !facts->unreadable;
}

int sw_facts_save(struct sw_run_facts *facts, int recordings)
{
    prune_deaths(facts, recordings);
    int result = recordings < 0 ? recordings : sw_json_save(recordings, SW_FACTS_FILE, facts->json);
    facts->is_stale = result < 0;
    return result;
}

void sw_facts_free(struct sw_run_facts *facts)
{
    json_decref(facts->json);
    *facts = (struct sw_run_facts){0};
}

uint64_t sw_facts_count(const struct sw_run_facts *facts, const char *group, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(json_object_get(facts->json, group), key));
    return number > 0 ? (uint64_t)number : 0;
}

void sw_facts_set_count(struct sw_run_facts *facts, const char *group, const char *key, uint64_t count)
{
    sw_json_set_number(sw_json_object_at(facts->json, group), key, (double)count);
    facts->is_stale = true;
}

bool sw_facts_set_group(struct sw_run_facts *facts, const char *group, json_t *value)
{
    bool changed = !json_equal(json_object_get(facts->json, group), value);
    json_object_set_new(facts->json, group, value);
    facts->is_stale |= changed;
    return changed;
}

uint64_t sw_facts_death(const struct sw_run_facts *facts, const char *file)
{
    SW_AUTO_FREE char *key = sw_text_safe(file, SW_TEXT_PLAIN);
    return sw_facts_count(facts, DEATHS, key);
}

void sw_facts_set_death(struct sw_run_facts *facts, const char *file, uint64_t flags)
{
    SW_AUTO_FREE char *key = sw_text_safe(file, SW_TEXT_PLAIN);
    sw_facts_set_count(facts, DEATHS, key, flags);
}
