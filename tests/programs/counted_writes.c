/* counted_writes COUNT [NAME]: exactly COUNT writes, on two threads, the second of which takes NAME. With a
 * NAME it then waits in a read of standard input. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static long count;

static __attribute__((noinline)) void write_nothing(long times)
{
    while (times--)
        if (write(STDOUT_FILENO, "", 0) != 0)
            abort();
}

static void *second_thread(void *name)
{
    if (name)
        prctl(PR_SET_NAME, name);
    write_nothing(count / 2);
    char byte;
    return name && read(STDIN_FILENO, &byte, 1) < 0 ? name : NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (pthread_create(&thread, NULL, second_thread, argc > 2 ? argv[2] : NULL))
        return 1;
    write_nothing(count - count / 2);
    return pthread_join(thread, NULL);
}
