/* Opens, writes, reads and closes in a timer's signal handler that interrupts malloc, locks and I/O.
 * Those calls are async-signal-safe; an agent's wrappers that lock or allocate are not. */
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/harmless/harmless.h"

static int loop[2];
static volatile sig_atomic_t handled, failed;

static void on_alarm(int sig)
{
    int saved = errno;
    char out = (char)sig, in = 0;
    int fd = open("/dev/null", O_WRONLY);
    if (write(loop[1], &out, 1) != 1 || read(loop[0], &in, 1) != 1 || in != out || close(fd) != 0)
        failed = 1;
    handled = 1;
    errno = saved;
}

int main(void)
{
    int zero = open("/dev/zero", O_RDWR);
    check(zero >= 0 && pipe(loop) == 0, "setup failed");
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_RESTART};
    struct itimerval every = {{0, 300}, {0, 300}}, off = {{0, 0}, {0, 0}};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &every, NULL);

    for (long end = cpu_ms() + 500; cpu_ms() < end;) {
        churn(1);
        for (int i = 0; i < 1000; i++) {
            char byte;
            check(read(zero, &byte, 1) == 1 && write(zero, &byte, 1) == 1, "I/O failed");
        }
    }
    setitimer(ITIMER_REAL, &off, NULL);
    check(handled && !failed, "I/O in the handler failed");
    puts("ok");
}
