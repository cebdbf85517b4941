/* Lives within small limits on data and stack, also across exec, and handles the one on CPU time. */
#include <signal.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

static char *self;
static volatile sig_atomic_t warned;

static void lower(int resource, rlim_t soft)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = soft;
    check(setrlimit(resource, &limit) == 0, "setrlimit failed");
}

static void use_memory(void)
{
    void *volatile block = malloc(8 << 20);
    check(block != NULL, "no room is left under the limit");
    churn(40);
    free(block);
}

static void little_data(void)
{
    lower(RLIMIT_DATA, 16 << 20);
    use_memory();
    execl(self, self, "limited", NULL);
    check(0, "exec failed");
}

static void little_stack(void)
{
    lower(RLIMIT_STACK, 64 << 10);
    execl(self, self, "limited", NULL);
    check(0, "exec failed");
}

static void on_warning(int number)
{
    warned = number;
}

static void no_time(void)
{
    signal(SIGXCPU, on_warning);
    lower(RLIMIT_CPU, 0);
    while (!warned)
        churn(1);
}

int main(int count, char **arguments)
{
    use_memory();
    if (count > 1)
        return 0;
    self = arguments[0];
    in_child(little_data, "died of the limit on data");
    in_child(little_stack, "died of the limit on stack");
    in_child(no_time, "died of the limit on CPU time");
    puts("ok");
}
