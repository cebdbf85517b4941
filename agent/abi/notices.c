#include "agent/abi/notices.h"

#include <stddef.h>

const struct sw_notice_info *sw_notice_info(unsigned notice)
{
#define ROW(id, name, reason) [SW_NOTICE_##id] = {name, reason},
    static const struct sw_notice_info known[SW_NOTICE_COUNT] = {SW_NOTICES(ROW)};
    static const struct sw_notice_info later = {"unknown", "a later version of selfwatch judged it expected"};
    return notice == SW_NOTICE_NONE ? NULL : notice < SW_NOTICE_COUNT ? &known[notice] : &later;
}
