/* stream_recording INPUT: streams every event, and prints how many samples' innermost frames it named. */
// link: selfwatch-reader
#include <selfwatch-reader.h>
#include <stdio.h>

static int on_event(const struct selfwatch_event *event, void *samples)
{
    if (event->type == SELFWATCH_EVENT_SAMPLE && event->stack && event->stack->depth)
        *(long *)samples += selfwatch_reader_resolve(event->process, event->stack->frames[0], 0) != NULL;
    return 0;
}

int main(int argc, char **argv)
{
    long samples = 0;
    struct selfwatch_reader *reader = selfwatch_reader_open(argc > 1 ? argv[1] : "");
    selfwatch_reader_on(reader, SELFWATCH_EVENT_ALL, on_event, &samples);
    int result = selfwatch_reader_process(reader);
    if (result == SELFWATCH_READER_OK)
        printf("%ld\n", samples);
    else
        fprintf(stderr, "%s\n", selfwatch_reader_error(reader));
    selfwatch_reader_close(reader);
    return result != SELFWATCH_READER_OK;
}
