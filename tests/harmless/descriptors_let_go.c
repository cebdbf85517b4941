/* Closing the last descriptor must end a pipe and free an flock at once, and nothing else may drop a record
 * lock. An agent's thread that copies or closes the descriptor table changes all three. */
#include <fcntl.h>
#include <sys/file.h>

#include "tests/harmless/sandbox.h"

static int file;

static void find_it_locked(void)
{
    check(lockf(file, F_TEST, 0) != 0, "the record lock is gone");
}

static void close_last_copies(void)
{
    int ends[2];
    char byte;
    int first = open("/proc/self/stat", O_RDONLY), second = open("/proc/self/stat", O_RDONLY);
    check(pipe2(ends, O_NONBLOCK) == 0 && flock(first, LOCK_EX) == 0, "could not prepare");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    close(ends[1]);
    close(first);
    check(read(ends[0], &byte, 1) == 0, "a closed pipe is still open");
    check(flock(second, LOCK_EX | LOCK_NB) == 0, "a closed file is still locked");
    close(ends[0]);
    close(second);
}

int main(void)
{
    file = fileno(tmpfile());
    check(lockf(file, F_LOCK, 0) == 0, "lockf failed");
    for (int i = 0; i < 30; i++)
        close_last_copies();
    in_child(find_it_locked, "the child could have taken the lock");
    puts("ok");
}
