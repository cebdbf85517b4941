#include "agent/core/program/own_captures.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"

struct sw_own_capture sw_own_captures[SW_MAX_OWN_CAPTURES];
static _Atomic uint64_t last_id;

static bool move(struct sw_own_capture *slot, uint64_t id, enum sw_own_capture_state from,
                 enum sw_own_capture_state to)
{
    uint64_t expected = SW_OWN_CAPTURE_WORD(id, from);
    return atomic_compare_exchange_strong(&slot->word, &expected, SW_OWN_CAPTURE_WORD(id, to));
}

static struct sw_own_capture *claim(uint64_t id)
{
    for (struct sw_own_capture *slot = sw_own_captures; slot < sw_own_captures + SW_MAX_OWN_CAPTURES;
         slot++) {
        uint64_t free = SW_OWN_CAPTURE_FREE;
        if (atomic_compare_exchange_strong(&slot->word, &free,
                                           SW_OWN_CAPTURE_WORD(id, SW_OWN_CAPTURE_CLAIMED)))
            return slot;
    }
    sw_note(SW_NOTE_FEATURE_OFF, "a capture that the program asked for was refused: %u were under way",
            SW_MAX_OWN_CAPTURES);
    return NULL;
}

uint64_t sw_own_capture_start(const char *event)
{
    const struct sw_lifecycle *lifecycle = event ? sw_lifecycle() : NULL;
    if (event && !lifecycle && sw_agent_prepare() && sw_in_own_process())
        sw_note(SW_NOTE_FEATURE_OFF, "a capture was refused: the program asked for it while its libraries "
                                     "were being loaded, before the agent had started");
    uint64_t id = ++last_id;
    struct sw_own_capture *slot = lifecycle ? claim(id) : NULL;
    if (!slot)
        return 0;
    slot->request = (struct sw_capture_request){.duration_ns = SW_MAX_CAPTURE_NS};
    sw_copy_printable(slot->request.name, sizeof slot->request.name, event);
    slot->word = SW_OWN_CAPTURE_WORD(id, SW_OWN_CAPTURE_ASKED);
    lifecycle->serve_own_captures();
    if (move(slot, id, SW_OWN_CAPTURE_ASKED, SW_OWN_CAPTURE_STOPPING)) {
        sw_note(SW_NOTE_FEATURE_OFF, "a capture that the program asked for was given up: the watcher did not "
                                     "answer in time");
        return 0;
    }
    if (slot->word != SW_OWN_CAPTURE_WORD(id, SW_OWN_CAPTURE_REFUSED))
        return id;
    slot->word = SW_OWN_CAPTURE_FREE;
    return 0;
}

bool sw_own_capture_stop(uint64_t id)
{
    const struct sw_lifecycle *lifecycle = id ? sw_lifecycle() : NULL;
    for (struct sw_own_capture *slot = sw_own_captures;
         lifecycle && slot < sw_own_captures + SW_MAX_OWN_CAPTURES; slot++)
        if (move(slot, id, SW_OWN_CAPTURE_CAPTURING, SW_OWN_CAPTURE_STOPPING)) {
            lifecycle->serve_own_captures();
            return true;
        }
    return false;
}

void sw_own_captures_forked(void)
{
    for (size_t i = 0; last_id && i < SW_MAX_OWN_CAPTURES; i++)
        sw_own_captures[i].word = SW_OWN_CAPTURE_FREE;
}
