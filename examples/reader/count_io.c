/* Counts a run's I/O calls by command line, once streaming and once buffered.
 *
 *     cc count_io.c -o count_io $(pkg-config --cflags --libs selfwatch-reader)
 *     selfwatch --profile io -o run make
 *     ./count_io run
 *
 * The status is 0 if the counts are complete, 1 if calls are missing from the recordings, and 2 on failure.
 */
#include <inttypes.h>
#include <selfwatch-reader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each recorded call is an event of just one of these types. */
static const enum selfwatch_event_type call_types[] = {
    SELFWATCH_EVENT_IO_CALL, SELFWATCH_EVENT_UNPAIRED_ENTRY, SELFWATCH_EVENT_UNPAIRED_EXIT};
#define CALL_TYPE_COUNT (sizeof call_types / sizeof *call_types)

struct row {
    struct row *next;
    char *command_line;
    uint64_t streamed, buffered;
};

struct table {
    struct row *rows;
    uint64_t recorded, counted; /* of the process being streamed; the second is the agent's own counter */
    uint64_t unrecorded, unfinished;
};

static void *checked(void *block)
{
    if (block)
        return block;
    fputs("count_io: out of memory\n", stderr);
    exit(2);
}

static struct row *row_of(struct table *table, const struct selfwatch_process *process)
{
    struct row **place = &table->rows;
    while (*place && strcmp((*place)->command_line, process->command_line) != 0)
        place = &(*place)->next;
    if (!*place) {
        size_t size = strlen(process->command_line) + 1;
        *place = checked(calloc(1, sizeof **place));
        (*place)->command_line = memcpy(checked(malloc(size)), process->command_line, size);
    }
    return *place;
}

static int on_call(const struct selfwatch_event *event, void *context)
{
    struct table *table = context;
    table->recorded += !event->call->is_lock;
    return 0;
}

static int on_counters(const struct selfwatch_event *event, void *context)
{
    struct table *table = context;
    const struct selfwatch_counter_value *calls = selfwatch_reader_counter(event, "io_calls");
    /* Polls are counted, but never recorded singly. */
    const struct selfwatch_counter_value *polls = selfwatch_reader_counter(event, "poll_calls");
    if (calls)
        table->counted = calls->exact - (polls ? polls->exact : 0);
    return 0;
}

/* Unless a reader follows, it takes one recording after another. */
static int on_end(const struct selfwatch_event *event, void *context)
{
    struct table *table = context;
    const char *how = event->end->how;
    row_of(table, event->process)->streamed += table->recorded;
    if (table->counted > table->recorded)
        table->unrecorded += table->counted - table->recorded;
    table->unfinished += strcmp(how, "exit") != 0 && strcmp(how, "exec") != 0 && strcmp(how, "signal") != 0;
    table->recorded = table->counted = 0;
    return 0;
}

static void process(struct selfwatch_reader *reader)
{
    if (selfwatch_reader_process(reader) == SELFWATCH_READER_OK)
        return;
    fprintf(stderr, "count_io: %s\n", selfwatch_reader_error(reader));
    selfwatch_reader_close(reader);
    exit(2);
}

/* Returns whether the recordings admit to a loss that may have held calls. */
static bool count_streaming(const char *input, struct table *table)
{
    static const char *const losses[] = {"lost_io_calls",   "missing_calls", "missing_records",
                                         "trimmed_records", "lost_records",  "damaged_bytes",
                                         "cut_bytes",       "unread_files"};
    struct selfwatch_reader *reader = selfwatch_reader_open(input);
    for (size_t i = 0; i < CALL_TYPE_COUNT; i++)
        selfwatch_reader_on(reader, call_types[i], on_call, table);
    selfwatch_reader_on(reader, SELFWATCH_EVENT_COUNTERS, on_counters, table);
    selfwatch_reader_on(reader, SELFWATCH_EVENT_END, on_end, table);
    process(reader);
    bool has_losses = false;
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        uint64_t count = selfwatch_reader_lost(reader, losses[i]);
        if (count)
            fprintf(stderr, "count_io: incomplete: %s is %" PRIu64 "\n", losses[i], count);
        has_losses |= count > 0;
    }
    selfwatch_reader_close(reader);
    return has_losses;
}

static void count_buffered(const char *input, struct table *table)
{
    struct selfwatch_reader *reader = selfwatch_reader_open(input);
    for (size_t i = 0; i < CALL_TYPE_COUNT; i++)
        selfwatch_reader_keep(reader, call_types[i]);
    process(reader);
    const struct selfwatch_process *latest = NULL;
    struct row *row = NULL;
    const struct selfwatch_event *event;
    for (size_t i = 0; (event = selfwatch_reader_event(reader, SELFWATCH_EVENT_ALL, i)); i++) {
        if (!row || event->process != latest)
            row = row_of(table, latest = event->process);
        row->buffered += !event->call->is_lock;
    }
    selfwatch_reader_close(reader);
}

/* A recording is untrusted input, so its control characters stay off the terminal. */
static void print_row(const struct row *row)
{
    printf("%9" PRIu64 " %9" PRIu64 "  ", row->streamed, row->buffered);
    for (const char *at = row->command_line; *at; at++)
        putchar((unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at);
    putchar('\n');
}

int main(int argc, char **argv)
{
    static struct table table;
    if (argc != 2) {
        fputs("usage: count_io DIRECTORY|RECORDING\n", stderr);
        return 2;
    }
    bool has_losses = count_streaming(argv[1], &table);
    count_buffered(argv[1], &table);
    puts("streaming  buffered  command line");
    for (const struct row *row = table.rows; row; row = row->next)
        print_row(row);
    if (table.unrecorded)
        fprintf(stderr, "count_io: incomplete: %" PRIu64 " more calls were made than recorded%s\n",
                table.unrecorded, has_losses ? "" : "; run selfwatch with --profile io");
    if (table.unfinished)
        fprintf(stderr,
                "count_io: incomplete: %" PRIu64 " of the recordings stop before their process's end\n",
                table.unfinished);
    return has_losses || table.unrecorded || table.unfinished;
}
