/* Asks the kernel, without selfwatch, for a perf event of one kind: "user", "kernel" or "breakpoint".
 * Exits with 0 if it is granted, and else prints why not. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    /* Under a filter, the agent does not risk the call. */
    if (prctl(PR_GET_SECCOMP) > 0) {
        puts("there is a seccomp filter");
        return 1;
    }
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .sample_period = 1,
                                    .disabled = 1,
                                    .exclude_hv = 1,
                                    .exclude_kernel = strcmp(words[1], "kernel") != 0};
    if (strcmp(words[1], "breakpoint") == 0) {
        event.type = PERF_TYPE_BREAKPOINT;
        event.config = 0;
        event.bp_type = HW_BREAKPOINT_X;
        event.bp_addr = (uintptr_t)main;
        event.bp_len = sizeof(long);
    }
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0)
        return 0;
    printf("perf_event_open: %m\n");
    return 1;
}
