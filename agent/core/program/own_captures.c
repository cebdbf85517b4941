#include "agent/core/program/own_captures.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"

struct sw_order sw_orders[SW_MAX_OWN_CAPTURES];
static _Atomic uint64_t last_id;

static bool move(struct sw_order *order, uint64_t id, enum sw_order_state from, enum sw_order_state to)
{
    uint64_t expected = SW_ORDER(id, from);
    return atomic_compare_exchange_strong(&order->word, &expected, SW_ORDER(id, to));
}

static struct sw_order *claim(uint64_t id)
{
    for (struct sw_order *order = sw_orders; order < sw_orders + SW_MAX_OWN_CAPTURES; order++) {
        uint64_t free = SW_ORDER_FREE;
        if (atomic_compare_exchange_strong(&order->word, &free, SW_ORDER(id, SW_ORDER_CLAIMED)))
            return order;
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
    struct sw_order *order = lifecycle ? claim(id) : NULL;
    if (!order)
        return 0;
    order->wish = (struct sw_capture_request){.duration_ns = SW_MAX_CAPTURE_NS};
    sw_copy_printable(order->wish.name, sizeof order->wish.name, event);
    order->word = SW_ORDER(id, SW_ORDER_ASKED);
    lifecycle->take_orders();
    if (move(order, id, SW_ORDER_ASKED, SW_ORDER_STOPPING)) {
        sw_note(SW_NOTE_FEATURE_OFF, "a capture that the program asked for was given up: the watcher did not "
                                     "answer in time");
        return 0;
    }
    if (order->word != SW_ORDER(id, SW_ORDER_REFUSED))
        return id;
    order->word = SW_ORDER_FREE;
    return 0;
}

bool sw_own_capture_stop(uint64_t id)
{
    const struct sw_lifecycle *lifecycle = id ? sw_lifecycle() : NULL;
    for (struct sw_order *order = sw_orders; lifecycle && order < sw_orders + SW_MAX_OWN_CAPTURES; order++)
        if (move(order, id, SW_ORDER_CAPTURING, SW_ORDER_STOPPING)) {
            lifecycle->take_orders();
            return true;
        }
    return false;
}

void sw_own_captures_forked(void)
{
    for (size_t i = 0; last_id && i < SW_MAX_OWN_CAPTURES; i++)
        sw_orders[i].word = SW_ORDER_FREE;
}
