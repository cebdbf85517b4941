#include <stddef.h>
#include <sys/syscall.h>

#include "agent/arch/system_calls.h"

// clang-format off
#define CALL(name) {SYS_##name, #name, false}
#define ON_FILE(name) {SYS_##name, #name, true}
static const struct sw_system_call calls[] = {
    ON_FILE(read), ON_FILE(readv), ON_FILE(pread64), ON_FILE(preadv), ON_FILE(getdents64),
    ON_FILE(write), ON_FILE(writev), ON_FILE(pwrite64), ON_FILE(pwritev), ON_FILE(sendfile),
    ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(fallocate), ON_FILE(ftruncate),
    ON_FILE(flock), ON_FILE(fcntl), ON_FILE(ioctl), ON_FILE(splice),
    ON_FILE(accept), ON_FILE(accept4), ON_FILE(connect),
    ON_FILE(recvfrom), ON_FILE(recvmsg), ON_FILE(recvmmsg), ON_FILE(sendto), ON_FILE(sendmsg),
    CALL(open), CALL(openat), CALL(close), CALL(sync), CALL(msync),
    CALL(poll), CALL(ppoll), CALL(select), CALL(pselect6), CALL(epoll_wait), CALL(epoll_pwait),
    CALL(io_getevents), CALL(io_uring_enter),
    CALL(futex), CALL(semop), CALL(semtimedop), CALL(msgrcv), CALL(msgsnd), CALL(mq_timedreceive),
    CALL(nanosleep), CALL(clock_nanosleep), CALL(pause), CALL(rt_sigsuspend), CALL(rt_sigtimedwait),
    CALL(wait4), CALL(waitid), CALL(vfork), CALL(clone), CALL(restart_syscall),
};
// clang-format on

const struct sw_system_call *sw_system_call(long number)
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}
