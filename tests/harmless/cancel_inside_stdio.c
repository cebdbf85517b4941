/* Cancels a thread blocked in fgets; libc unlocks the stream while libgcc unwinds the thread.
 * An agent that links another unwinder exports rival _Unwind_* symbols and derails that. */
#include "tests/harmless/harmless.h"

static void *reader(void *stream)
{
    char line[16];
    return fgets(line, sizeof line, stream) ? stream : NULL;
}

int main(void)
{
    int ends[2];
    check(pipe(ends) == 0, "pipe failed");
    FILE *stream = fdopen(ends[0], "r");
    check(stream != NULL, "fdopen failed");
    for (int i = 0; i < 10; i++) {
        pthread_t t = start(reader, stream);
        usleep(5000);
        pthread_cancel(t);
        void *result;
        pthread_join(t, &result);
        check(result == PTHREAD_CANCELED, "the reader was not cancelled");
        check(ftrylockfile(stream) == 0, "the stream stayed locked after cancellation");
        funlockfile(stream);
    }
    char line[16];
    check(write(ends[1], "hi\n", 3) == 3 && fgets(line, sizeof line, stream) && !strcmp(line, "hi\n"),
          "the stream no longer works");
    puts("ok");
}
