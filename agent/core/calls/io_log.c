#include "agent/core/calls/io_log.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Whether the kernel got as far as reading the path or address, which is then safe to read. */
static bool was_read(int64_t result)
{
    static const uint8_t later_errors[] = {
        ENOENT,      EACCES,   EEXIST,  ENOTDIR,      EISDIR,      ELOOP,        EROFS,
        ENXIO,       EMFILE,   ENOSPC,  ETXTBSY,      EINTR,       EAGAIN,       ETIMEDOUT,
        EINPROGRESS, EALREADY, EISCONN, ECONNREFUSED, ENETUNREACH, EHOSTUNREACH, EADDRNOTAVAIL};
    for (size_t i = 0; result < 0 && i < SW_COUNT_OF(later_errors); i++)
        if (result == -later_errors[i])
            return true;
    return result >= 0;
}

/* Out of line, so that other calls do not need its large stack frame. */
static SW_OUT_OF_LINE void add_connect(struct sw_thread *self, const struct sw_logged_call *logged,
                                       const struct sw_io_facts *facts)
{
    struct sockaddr_storage address = {0};
    char name[SW_IO_TARGET_SIZE];
    memcpy(&address, facts->peer, SW_MIN(facts->bytes, sizeof(struct sockaddr_un)));
    sw_io_name_address(&address, name);
    sw_call_log_add(self, logged, name);
}

static SW_OUT_OF_LINE void add(struct sw_thread *self, const struct sw_call *marked,
                               const struct sw_io_facts *facts, int64_t result, uint64_t entry_ns,
                               uint64_t exit_ns)
{
    enum sw_wait_kind kind = SW_CALL_KIND(marked->tag);
    struct sw_open_call call = {.tag = marked->tag,
                                .entry_ns = entry_ns,
                                .object = marked->object,
                                .detail = facts->bytes,
                                .function = (uint8_t)facts->function};
    struct sw_logged_call logged = {sw_open_call_row(&call, self->tid), marked->caller.pc, self->index};
    struct sw_call_row *row = &logged.row;
    row->exit_ns = exit_ns;
    row->result = result < 0 ? -errno : result;
    row->stack = sw_open_call_stack(self, &marked->caller);
    if (kind == SW_WAIT_ACCEPT)
        row->target = sw_io_target_learn((int)row->object, 1, sw_mix(exit_ns));
    else
        row->target = kind == SW_WAIT_CLOSE ? facts->target : sw_io_target_known((int)row->object);
    bool is_named = (kind == SW_WAIT_OPEN || facts->peer) && was_read(row->result);
    if (is_named && facts->peer)
        add_connect(self, &logged, facts);
    else
        sw_call_log_add(self, &logged, is_named ? (const char *)marked->object : NULL);
}

void sw_io_log(struct sw_thread *self, const struct sw_io_call *call, const struct sw_call *marked,
               const struct sw_io_facts *facts, int64_t result)
{
    uint64_t opened_ns = sw_open_call_end(self, call->open, marked->tag);
    if (!sw_agent_on() || !sw_profiling(SW_EVENT_IO))
        return;
    uint64_t entry_ns = opened_ns ? opened_ns : call->began_ns;
    uint64_t exit_ns = call->ended_ns ? call->ended_ns : sw_now();
    if (sw_call_log_admit(self, SW_CALL_KIND(marked->tag), exit_ns - entry_ns))
        add(self, marked, facts, result, entry_ns, exit_ns);
}
