#include "agent/watch/record/files.h"

#include "agent/watch/record/identity.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/ring_writer.h"
#include "agent/watch/record/writer.h"

enum files { FILES_UNDECIDED, FILES_MADE, FILES_FORBIDDEN };
static _Atomic int files;

bool sw_files_forbid(void)
{
    int was = FILES_UNDECIDED;
    return atomic_compare_exchange_strong(&files, &was, FILES_FORBIDDEN) || was == FILES_FORBIDDEN;
}

void sw_files_allow(void)
{
    int was = FILES_FORBIDDEN;
    atomic_compare_exchange_strong(&files, &was, FILES_UNDECIDED);
}

bool sw_files_want(void)
{
    int was = FILES_UNDECIDED;
    if (!atomic_compare_exchange_strong(&files, &was, FILES_MADE) && was == FILES_FORBIDDEN)
        return false;
    sw_recording_want();
    return true;
}

void sw_files_open(void)
{
    if (!sw_files_want())
        return;
    sw_ring_open();
    sw_writer_flush();
}

static void reset(void)
{
    files = FILES_UNDECIDED;
    sw_recording_reset();
    sw_ring_reset();
}

static void begin(void)
{
    sw_writer_begin();
    sw_identity_write();
}

/* The steps that follow can take seconds with a large heap, and the process may not last that long. */
static void save_what_waits(const struct sw_watcher_tick *tick)
{
    (void)tick;
    if (sw_recording_wanted() || (sw_process()->flags & SW_PROCESS_ROOT && sw_files_want()))
        sw_writer_flush();
}

const struct sw_feature sw_feature_files = {
    .reset = reset, .begin = begin, .checkpoint = save_what_waits, .last_look = save_what_waits};
