#include "analyzers/run/notes.h"

#include "agent/abi/records.h"
#include "analyzers/base/memory.h"

struct sw_note_names sw_note_names(uint32_t kind)
{
    static const struct sw_note_names names[] = {
        [SW_NOTE_INFO] = {"info", "info"},
        [SW_NOTE_BAD_SETTING] = {"bad-setting", "bad_setting"},
        [SW_NOTE_FEATURE_OFF] = {"feature-off", "feature_off"},
        [SW_NOTE_AGENT_OFF] = {"agent-off", "agent_off"},
    };
    return kind < SW_COUNT_OF(names) ? names[kind] : (struct sw_note_names){"info", "unknown"};
}
