#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/commands.h"
#include "injector/launch/process.h"
#include "injector/say.h"
#include "injector/top/examiner.h"
#include "injector/top/layout.h"
#include "injector/top/live.h"
#include "injector/watched.h"

#define POLL_US 50000
#define FRAME_WIDTH 132

/* A process that has only just started has no ring yet, and then no figures. */
static bool is_worth_waiting_for(const struct sw_top_model *model, bool needs_figures)
{
    if (!model->chosen)
        return model->root && sw_may_get_ring(model->root);
    return needs_figures && !model->chosen->points && !model->chosen->ended;
}

static void await_process(struct sw_top_model *model, bool needs_figures)
{
    for (int64_t deadline = sw_now_ms() + SW_RING_TIMEOUT_MS;; usleep(POLL_US)) {
        sw_top_refresh(model, SW_SHM_DIRECTORY, sw_now_ms());
        if (sw_now_ms() > deadline || !is_worth_waiting_for(model, needs_figures))
            return;
    }
}

static int print_frame(struct sw_top_model *model, bool unicode)
{
    await_process(model, true);
    if (model->warning[0])
        sw_say("warning: " SW_SHM_DIRECTORY "/%s", model->warning);
    if (model->chosen) {
        struct sw_examiner examiner = {0};
        sw_examiner_ask(&examiner, model->chosen);
        sw_examiner_receive(&examiner, model->chosen);
        sw_examiner_end(&examiner);
        struct winsize size;
        bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
        struct sw_canvas frame = sw_top_frame(model, has_size ? size.ws_col : FRAME_WIDTH, unicode);
        sw_canvas_print(&frame, stdout);
        sw_canvas_free(&frame);
    } else {
        puts("No process is being watched.");
    }
    return fflush(stdout) == 0 ? 0 : sw_refuse("cannot write to standard output: %s", strerror(errno));
}

static int show(struct sw_top_model *model)
{
    bool unicode = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    if (!isatty(STDOUT_FILENO))
        return print_frame(model, unicode);
    int status = sw_top_live(model, unicode);
    if (status >= 0)
        return status;
    const char *terminal = getenv("TERM");
    sw_say("TERM is \"%s\", which is unknown or cannot move the cursor, so here is one frame; for the live "
           "view, "
           "set TERM to your terminal's type",
           terminal ? terminal : "");
    return print_frame(model, unicode);
}

static int top(const struct sw_arguments *arguments)
{
    struct sw_top_model model = {0};
    struct sw_error error;
    if (arguments->operands[0] && !sw_parse_pid(arguments->operands[0], &model.root, &error))
        return sw_refuse_error(&error);
    sw_fill_closed_streams();
    await_process(&model, false);
    int status = model.root && !model.chosen ? sw_refuse_unwatched(model.root) : show(&model);
    sw_top_model_free(&model);
    return status;
}

const struct sw_command sw_command_top = {
    .name = "top",
    .operands = "[PID]",
    .max_operands = 1,
    .help = "Show the watched processes live, with their threads, rules and incidents; ? lists the keys",
    .run = top,
};
