#include "injector/capture/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"
#include "analyzers/read/ring_reader.h"
#include "injector/watched.h"

#define POLL_US 50000
#define SLOT_FIELD(client, field) \
    ((off_t)((client)->header.request_slot_offset + offsetof(struct sw_request_slot, field)))

struct search {
    struct sw_client *client;
    struct sw_ring_query query;
    enum sw_ring_match best;
};

static void consider(void *context, const struct sw_shm_file *file)
{
    struct search *search = context;
    struct sw_ring_view view;
    if (sw_ring_read(file->descriptor, &view) != 0)
        return;
    enum sw_ring_match match = sw_match_ring(&search->query, view.header.pid, file->name, file->stat.st_ino);
    if (match <= search->best || !sw_shm_is_held(file->descriptor))
        return;
    /* By descriptor, since the name may be another file's by now. */
    SW_AUTO_FREE char *path = sw_format("/proc/self/fd/%d", file->descriptor);
    int ring = open(path, O_RDWR | O_CLOEXEC);
    if (ring < 0)
        return;
    if (search->client->ring >= 0)
        close(search->client->ring);
    search->client->ring = ring;
    search->best = match;
    memcpy(&search->client->header, &view.header, sizeof view.header);
}

static bool find_ring(struct sw_client *client, pid_t pid, struct sw_error *error)
{
    struct search search = {.client = client};
    for (int64_t deadline = sw_now_ms() + SW_RING_TIMEOUT_MS;; usleep(POLL_US)) {
        struct sw_process_stat stat;
        if (!sw_process_stat(pid, &stat) || stat.state == 'Z')
            return sw_fail(error, "there is no process %d", pid);
        search.query = sw_ring_query(pid, SW_MATCH_LAUNCHED);
        sw_shm_each(SW_SHM_DIRECTORY, SW_RING_PREFIX, consider, &search);
        if (client->ring >= 0)
            return true;
        if (sw_now_ms() > deadline || !sw_may_get_ring(pid))
            break;
    }
    return sw_fail(
        error,
        "process %d is not being watched, or not by this user; `selfwatch attach %d` examines it from "
        "outside",
        pid, pid);
}

bool sw_client_open(struct sw_client *client, pid_t pid, struct sw_error *error)
{
    client->ring = -1;
    if (!find_ring(client, pid, error))
        return false;
    unsigned watched = client->header.pid;
    if (client->header.request_slot_offset != sizeof(struct sw_ring))
        return sw_fail(error,
                       "process %u takes no requests: manual.enabled is off there, or its agent is older",
                       watched);
    if (fcntl(client->ring, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return true;
    if (errno == EAGAIN || errno == EACCES)
        return sw_fail(error, "another capture of process %u is under way; try again when it is over",
                       watched);
    return sw_fail_errno(error, errno, "cannot lock the ring of process %u", watched);
}

static bool write_ticket(const struct sw_client *client, uint64_t ticket)
{
    return pwrite(client->ring, &ticket, sizeof ticket, SLOT_FIELD(client, asked)) == sizeof ticket;
}

bool sw_client_ask(struct sw_client *client, const struct sw_capture_request *request, struct sw_error *error)
{
    client->ticket = sw_clock_read_ns(CLOCK_REALTIME) / 1000;
    bool written =
        write_ticket(client, 0) &&
        pwrite(client->ring, request, sizeof *request, SLOT_FIELD(client, request)) == sizeof *request &&
        write_ticket(client, client->ticket);
    return written ||
           sw_fail_errno(error, errno, "cannot write to the ring of process %u", client->header.pid);
}

void sw_client_withdraw(const struct sw_client *client)
{
    write_ticket(client, 0);
}

static bool is_answered(const struct sw_client *client)
{
    uint64_t ticket;
    return pread(client->ring, &ticket, sizeof ticket, SLOT_FIELD(client, answered)) == sizeof ticket &&
           ticket == client->ticket;
}

struct sw_answer sw_client_answer(const struct sw_client *client)
{
    struct sw_answer answer;
    if (!is_answered(client) ||
        pread(client->ring, &answer, sizeof answer, SLOT_FIELD(client, answer)) != sizeof answer)
        return (struct sw_answer){.state = SW_SLOT_IDLE};
    answer.refusal[sizeof answer.refusal - 1] = '\0';
    return answer;
}
