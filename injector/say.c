#include "injector/say.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/text.h"

static void write_whole(const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(STDERR_FILENO, text, left);
        if (written > 0) {
            text += written;
            left -= (size_t)written;
        } else if (errno == EAGAIN) { /* the program shares the stream, and made it non-blocking */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* A stream that takes no more must neither end the tool nor leave a signal pending for the program. */
void sw_say_verbatim(const char *line)
{
    sigset_t refusals, before;
    sigemptyset(&refusals);
    sigaddset(&refusals, SIGPIPE);
    sigaddset(&refusals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &refusals, &before);
    SW_AUTO_FREE char *whole = sw_format("selfwatch: %s\n", line);
    errno = 0;
    write_whole(whole);
    if (errno == EPIPE || errno == EFBIG)
        sigtimedwait(&refusals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 1, 0))) static void say_formatted(const char *format, va_list arguments)
{
    SW_AUTO_FREE char *line = sw_vformat(format, arguments);
    SW_AUTO_FREE char *safe = sw_text_safe(line, SW_TEXT_PLAIN);
    sw_say_verbatim(safe);
}

void sw_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
}

int sw_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    return SW_EXIT_USAGE;
}

void sw_say_error(const struct sw_error *error)
{
    for (size_t at = 0; at < error->size; at += strlen(error->text + at) + 1)
        sw_say("%s", error->text + at);
}

int sw_refuse_error(const struct sw_error *error)
{
    sw_say_error(error);
    return SW_EXIT_USAGE;
}
