#include "analyzers/diagnose/render/diagnose.h"

#include <stdlib.h>

#include "analyzers/diagnose/death.h"

#define MAX_CULPRITS 20

#define SW_KIND_FUNCTION(id, name, ...) sw_diagnose_##name,
static void (*const kinds[SW_INCIDENT_COUNT])(struct sw_diagnosis *) = {SW_INCIDENTS(SW_KIND_FUNCTION)};

static void add_top_stacks_as_culprits(struct sw_diagnosis *diagnosis)
{
    sw_json_array_at(diagnosis->details, "culprits");
    sw_weighted_list top = sw_profile_top_stacks(&diagnosis->profile, false);
    for (size_t i = 0; i < top.count && i < MAX_CULPRITS; i++)
        sw_add_culprit(diagnosis, top.items[i].trace, top.items[i].value);
    free(top.items);
}

static void append(char **text, const char *more)
{
    SW_AUTO_FREE char *old = *text;
    *text = old ? sw_format("%s; %s", old, more) : NULL;
}

static void add_killer(struct sw_diagnosis *diagnosis)
{
    struct sw_killer killer = diagnosis->recording->killer;
    if (!killer.pid || !sw_holds_up_process(diagnosis->incident))
        return;
    struct sw_words signal = sw_format_signal(killer.signal);
    SW_AUTO_FREE char *words = sw_format(killer.pid == diagnosis->process->head.parent_pid
                                             ? "its parent (pid %u) then killed it with %s"
                                             : "process %u then killed it with %s",
                                         killer.pid, signal.text);
    append(&diagnosis->summary, words);
    append(&diagnosis->headline, words);
    json_object_set_new(diagnosis->details, "killed_by",
                        json_pack("{sI ss}", "pid", (json_int_t)killer.pid, "signal", signal.text));
}

struct sw_diagnosis sw_diagnose(struct sw_symbols *symbols, const struct sw_recording *recording,
                                const struct sw_incident *incident, const char *patterns,
                                const json_t *signals_sent)
{
    struct sw_diagnosis diagnosis = {.recording = recording,
                                     .incident = incident,
                                     .tracer = {.symbols = symbols, .suppress = patterns},
                                     .signals_sent = signals_sent,
                                     .kind = incident->head.kind,
                                     .status = sw_incident_status(incident),
                                     .process = &recording->process,
                                     .details = json_object()};
    kinds[diagnosis.kind](&diagnosis);
    diagnosis.signals_sent = NULL;
    add_killer(&diagnosis);
    const struct sw_profile *profile = &diagnosis.profile;
    if (profile->suppressed > 0) {
        double share = profile->suppressed / (profile->suppressed + profile->total);
        sw_add_note(&diagnosis, "Suppressed stacks had %s of the problem. Shares are of the rest.",
                    sw_format_percent(share).text);
        sw_json_set_number(diagnosis.details, "suppressed_share", share);
    }
    if (diagnosis.tracer.lacked_decoder)
        sw_add_note(&diagnosis,
                    "This selfwatch was built without Zydis and cannot read machine code. If the blamed "
                    "function only allocates for its caller, the caller is the one to fix.");
    if (!json_object_get(diagnosis.details, "culprits"))
        add_top_stacks_as_culprits(&diagnosis);
    return diagnosis;
}
