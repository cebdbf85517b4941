#include "injector/top/examiner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "injector/top/recorded.h"
#include "injector/top/threads.h"
#include "injector/watched.h"

enum request { EXAMINE_RUNNING, EXAMINE_ENDED };

/* A ring from another pid namespace bears a number that is some other process's here. */
static bool is_another_process(const struct sw_top_process *process)
{
    pid_t pid = (pid_t)process->view.header.pid;
    return sw_has_mapped(pid, "\n") && !sw_has_mapped(pid, process->ring_name);
}

static _Noreturn void serve(int channel, const struct sw_top_process *process, struct sw_top_detail *detail)
{
    struct sw_recorded recorded = {.process = process, .symbols = sw_symbols_new(NULL, 0)};
    struct sw_thread_survey survey = {0};
    bool is_running_here = !process->ended && !is_another_process(process);
    if (!sw_recorded_open(&recorded))
        _exit(1);
    if (is_running_here)
        sw_survey_begin(&survey, (pid_t)process->view.header.pid, recorded.symbols);
    for (char request; read(channel, &request, 1) == 1;) {
        bool was_running = detail->threads.count && !detail->ending[0];
        sw_recorded_update(&recorded, detail);
        detail->threads.count = 0;
        if (survey.pid && request == EXAMINE_RUNNING)
            sw_survey_threads(&survey, recorded.recording, &detail->threads);
        /* A survey that overlaps the end sees threads being torn down, so the previous survey is kept. */
        sw_recorded_update(&recorded, detail);
        if (was_running && detail->ending[0])
            detail->threads.count = 0;
        detail->is_final = request == EXAMINE_ENDED && (!recorded.recording || recorded.recording->finished);
        send(channel, &request, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void give_up(struct sw_examiner *examiner, struct sw_top_process *process, const char *why)
{
    sw_examiner_end(examiner);
    if (!process->detail)
        process->detail = sw_alloc(1, sizeof *process->detail);
    struct sw_top_detail *detail = process->detail;
    detail->is_final = true;
    detail->threads.count = detail->threads.total = 0;
    snprintf(detail->incidents.remark, sizeof detail->incidents.remark, "cannot be examined: %s", why);
}

static bool start(struct sw_examiner *examiner, const struct sw_top_process *process)
{
    sw_examiner_end(examiner);
    void *shared =
        mmap(NULL, sizeof *examiner->shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    examiner->shared = shared;
    memcpy(examiner->ring_name, process->ring_name, sizeof examiner->ring_name);
    pid_t pid = sw_helper_fork(&examiner->helper);
    if (pid == 0)
        serve(examiner->helper.channel, process, shared);
    return pid > 0;
}

void sw_examiner_ask(struct sw_examiner *examiner, struct sw_top_process *process)
{
    if (!process || (process->detail && process->detail->is_final)) {
        sw_examiner_end(examiner);
    } else if (strcmp(examiner->ring_name, process->ring_name) != 0 && !start(examiner, process)) {
        give_up(examiner, process, strerror(errno));
    } else if (!examiner->busy) {
        char request = process->ended ? EXAMINE_ENDED : EXAMINE_RUNNING;
        send(examiner->helper.channel, &request, 1, MSG_NOSIGNAL);
        examiner->busy = true;
    }
}

void sw_examiner_receive(struct sw_examiner *examiner, struct sw_top_process *process)
{
    char answer;
    if (!examiner->busy)
        return;
    examiner->busy = false;
    if (read(examiner->helper.channel, &answer, 1) == 1)
        sw_top_take_detail(process, examiner->shared);
    else
        give_up(examiner, process, "top's helper process failed");
}

void sw_examiner_end(struct sw_examiner *examiner)
{
    sw_helper_end(&examiner->helper);
    if (examiner->shared)
        munmap(examiner->shared, sizeof *examiner->shared);
    *examiner = (struct sw_examiner){0};
}
