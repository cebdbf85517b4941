#include "injector/top/live.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/abi/events.h"
#include "analyzers/base/clock.h"
#include "injector/say.h"
#include "injector/top/capturer.h"
#include "injector/top/examiner.h"
#include "injector/top/layout.h"
#include "injector/top/screen.h"

#define REFRESH_MS 1000
#define MESSAGE_MS 20000
#define FAR 1000000 /* rows or processes: as far as it goes */

struct session {
    struct sw_top_model *model;
    struct sw_top_view view;
    struct sw_examiner examiner;
    struct sw_capturer capturer;
    bool unicode, has_keyboard, over;
    int signals; /* a signalfd */
    int fatal_signal;
    int height;
    int64_t refresh_due_ms, message_until_ms;
};

static __attribute__((format(printf, 3, 4))) void tell(struct session *session, enum sw_style style,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->view.message, sizeof session->view.message, format, arguments);
    va_end(arguments);
    session->view.message_style = style;
    session->message_until_ms = sw_now_ms() + MESSAGE_MS;
}

static void capture(struct session *session, const char *event)
{
    const struct sw_top_process *process = session->model->chosen;
    session->view.page = SW_PAGE_OVERVIEW;
    if (session->capturer.helper.pid)
        sw_capturer_cut_short(&session->capturer);
    else if (!process || process->ended)
        tell(session, SW_STYLE_WARNING, "Nothing to capture: %s.",
             process ? "the process has ended" : "no process is being watched");
    else if (!sw_capturer_start(&session->capturer, (pid_t)process->view.header.pid, event))
        tell(session, SW_STYLE_ALARM, "Cannot start a capture: %s.", strerror(errno));
}

static void hear_capturer(struct session *session)
{
    struct sw_capturer *capturer = &session->capturer;
    if (!sw_capturer_listen(capturer))
        return;
    if (capturer->failed)
        tell(session, SW_STYLE_ALARM, "No capture: %s", capturer->said);
    else
        tell(session, SW_STYLE_GOOD, "Captured; Enter shows the report. %s", capturer->said);
    session->refresh_due_ms = 0;
}

static void turn_to(struct session *session, enum sw_top_page page)
{
    session->view.page = session->view.page == page ? SW_PAGE_OVERVIEW : page;
    session->view.scroll = 0;
    session->message_until_ms = 0;
}

static void move(struct session *session, int steps)
{
    const struct sw_top_process *before = session->model->chosen;
    if (session->view.page != SW_PAGE_OVERVIEW) {
        session->view.scroll = MAX(MIN(session->view.scroll + steps, FAR), 0);
        return;
    }
    sw_top_choose(session->model, steps);
    if (session->model->chosen != before)
        sw_examiner_ask(&session->examiner, session->model->chosen);
}

static void press(struct session *session, int key)
{
    static const struct {
        int key;
        enum sw_top_page page;
    } pages[] = {{'?', SW_PAGE_HELP},   {'h', SW_PAGE_HELP},     {'t', SW_PAGE_THREADS},
                 {'r', SW_PAGE_RULES},  {'\n', SW_PAGE_REPORTS}, {'i', SW_PAGE_REPORTS},
                 {'e', SW_PAGE_EVENTS}, {'m', SW_PAGE_METERS},   {SW_KEY_ESCAPE, SW_PAGE_OVERVIEW}};
    int screenful = MAX(session->height - 2, 1);
    const struct {
        int key, steps;
    } moves[] = {{SW_KEY_UP, -1},
                 {'k', -1},
                 {SW_KEY_DOWN, 1},
                 {'j', 1},
                 {SW_KEY_PAGE_UP, -screenful},
                 {SW_KEY_PAGE_DOWN, screenful},
                 {' ', screenful},
                 {SW_KEY_HOME, -FAR},
                 {SW_KEY_END, FAR}};
    for (size_t i = 0; i < SW_COUNT_OF(pages); i++)
        if (pages[i].key == key)
            turn_to(session, pages[i].page);
    for (size_t i = 0; i < SW_COUNT_OF(moves); i++)
        if (moves[i].key == key)
            move(session, moves[i].steps);
    if (key == 'q' || key == 'Q')
        session->over = true;
    else if (key == 'c')
        capture(session, sw_events[SW_EVENT_CPU].name);
    else if (session->view.page == SW_PAGE_EVENTS && sw_top_event_of_key(key))
        capture(session, sw_top_event_of_key(key));
}

static void draw(struct session *session)
{
    const struct sw_capturer *capturer = &session->capturer;
    if (capturer->helper.pid)
        tell(session, SW_STYLE_WARNING, "Capturing %s in process %d, %d s so far; c ends it early.",
             capturer->event, capturer->target, (int)((sw_now_ms() - capturer->began_ms) / 1000));
    else if (sw_now_ms() > session->message_until_ms)
        session->view.message[0] = '\0';
    struct sw_canvas canvas = sw_screen_canvas(session->unicode);
    session->height = canvas.height;
    sw_top_draw(&canvas, session->model, &session->view);
    sw_screen_show(&canvas);
    sw_canvas_free(&canvas);
}

static void hear_signal(struct session *session)
{
    struct signalfd_siginfo info;
    if (read(session->signals, &info, sizeof info) != sizeof info || info.ssi_signo == SIGWINCH)
        return;
    session->over = true;
    session->fatal_signal = info.ssi_signo == SIGINT ? 0 : (int)info.ssi_signo;
}

static void wait_for_input(struct session *session)
{
    enum { SIGNALS, TERMINAL, KEYBOARD, EXAMINER, CAPTURER, SOURCE_COUNT };
    struct pollfd sources[SOURCE_COUNT] = {
        [SIGNALS] = {.fd = session->signals, .events = POLLIN},
        [TERMINAL] = {.fd = STDOUT_FILENO},
        [KEYBOARD] = {.fd = session->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN},
        [EXAMINER] = {.fd = session->examiner.busy ? session->examiner.helper.channel : -1, .events = POLLIN},
        [CAPTURER] = {.fd = session->capturer.helper.pid ? session->capturer.helper.channel : -1,
                      .events = POLLIN},
    };
    int64_t left_ms = session->refresh_due_ms - sw_now_ms();
    if (poll(sources, SOURCE_COUNT, (int)MAX(left_ms, 0)) <= 0)
        return;
    if (sources[SIGNALS].revents)
        hear_signal(session);
    /* A terminal that is not the controlling one hangs up without a signal. */
    if (sources[TERMINAL].revents)
        session->over = true;
    if (sources[EXAMINER].revents)
        sw_examiner_receive(&session->examiner, session->model->chosen);
    if (sources[CAPTURER].revents)
        hear_capturer(session);
    bool pressed = false;
    for (int key; sources[KEYBOARD].revents && !session->over && (key = sw_screen_key()) != SW_KEY_NONE;) {
        press(session, key);
        pressed = true;
    }
    /* The end of a file or pipe. */
    if (sources[KEYBOARD].revents && !pressed && !isatty(STDIN_FILENO))
        session->has_keyboard = false;
}

static void run(struct session *session)
{
    while (!session->over) {
        if (sw_now_ms() >= session->refresh_due_ms) {
            sw_top_refresh(session->model, SW_SHM_DIRECTORY, sw_now_ms());
            sw_examiner_ask(&session->examiner, session->model->chosen);
            session->refresh_due_ms = sw_now_ms() + REFRESH_MS;
        }
        draw(session);
        wait_for_input(session);
    }
}

int sw_top_live(struct sw_top_model *model, bool unicode)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < SW_COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    struct session session = {.model = model,
                              .unicode = unicode,
                              .has_keyboard = true,
                              .signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    if (session.signals < 0)
        return sw_refuse("cannot wait for signals: %s", strerror(errno));
    sigprocmask(SIG_BLOCK, &signals, &before);
    bool opened = sw_screen_open();
    if (opened) {
        run(&session);
        sw_screen_close();
        sw_examiner_end(&session.examiner);
        /* The handlers that curses has left refer to the screen. */
        for (size_t i = 0; i < SW_COUNT_OF(handled); i++)
            signal(handled[i], SIG_DFL);
    }
    close(session.signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (session.fatal_signal)
        raise(session.fatal_signal);
    return opened ? 0 : -1;
}
