#include "injector/launch/changes.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"

#define MIN_GAP_MS 100 /* however fast the recordings grow */
#define POLL_MS 250    /* without inotify */
#define MAX_GAP_MS 2000

struct sw_changes sw_changes_in(const char *directory)
{
    return (struct sw_changes){.directory = directory, .notifier = -1, .last_ms = sw_now_ms()};
}

static void start_notifier(struct sw_changes *changes)
{
    SW_AUTO_FREE char *folder = sw_format("%s/" SW_RECORDINGS_FOLDER, changes->directory);
    changes->tried_notifier = true;
    changes->notifier = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (changes->notifier >= 0 &&
        inotify_add_watch(changes->notifier, folder, IN_MODIFY | IN_CLOSE_WRITE) < 0) {
        close(changes->notifier);
        changes->notifier = -1;
    }
}

bool sw_changes_wait(struct sw_changes *changes, int other)
{
    struct pollfd waits[] = {{.fd = other, .events = POLLIN}, {.fd = changes->notifier, .events = POLLIN}};
    poll(waits, 2, changes->polls_often ? MIN_GAP_MS : changes->notifier >= 0 ? MAX_GAP_MS : POLL_MS);
    int64_t early_ms = changes->last_ms + MIN_GAP_MS - sw_now_ms();
    if (!waits[0].revents && early_ms > 0)
        poll(waits, 1, (int)early_ms);
    if (waits[0].revents)
        return true;
    /* The notifier starts this late because closing an inotify descriptor takes longer than a whole short
     * run. */
    if (!changes->tried_notifier)
        start_notifier(changes);
    char events[4096];
    while (waits[1].revents && read(changes->notifier, events, sizeof events) > (ssize_t)sizeof events / 2)
        continue;
    changes->last_ms = sw_now_ms();
    return false;
}
