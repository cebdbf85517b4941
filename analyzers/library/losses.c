/* Counts what is not among the events, and tells of it. */
#include <string.h>
#include <sys/param.h>

#include "analyzers/library/library.h"

#define LOSS(id, name, text) {#name, 0, text},
static const struct selfwatch_loss_event losses[SW_LOSS_COUNT] = {SW_LOSSES(LOSS)};

static void add(uint64_t *sum, uint64_t count)
{
    if (__builtin_add_overflow(*sum, count, sum))
        *sum = UINT64_MAX;
}

void sw_lose(struct sw_stream *stream, enum sw_loss loss, uint64_t count)
{
    add(&stream->losses[loss], count);
    add(&stream->reader->lost[stream->reader->pass][loss], count);
}

void sw_lose_growth(struct sw_stream *stream, enum sw_loss loss, uint64_t *seen, uint64_t total)
{
    if (total <= *seen)
        return;
    sw_lose(stream, loss, total - *seen);
    *seen = total;
}

static void tell(struct sw_stream *stream, enum sw_loss loss, const char *text)
{
    struct selfwatch_loss_event detail = {losses[loss].kind, stream->losses[loss], text};
    stream->losses[loss] = 0;
    sw_deliver(stream, (struct selfwatch_event){SELFWATCH_EVENT_LOSS, 0, stream->time_ns, .loss = &detail},
               0);
}

void sw_tell_losses(struct sw_stream *stream)
{
    for (enum sw_loss loss = 0; loss < SW_LOSS_COUNT; loss++)
        if (stream->losses[loss])
            tell(stream, loss, losses[loss].text);
}

void sw_tell_unread(struct sw_stream *stream, const char *why)
{
    sw_lose(stream, SW_LOSS_UNREAD, 1);
    tell(stream, SW_LOSS_UNREAD, why);
}

/* Both passes meet the same losses, unless the second meets more. */
uint64_t selfwatch_reader_lost(const struct selfwatch_reader *reader, const char *kind)
{
    uint64_t sum = 0;
    for (enum sw_loss loss = 0; reader && loss < SW_LOSS_COUNT; loss++)
        if (!kind || strcmp(kind, losses[loss].kind) == 0)
            add(&sum, MAX(reader->lost[0][loss], reader->lost[1][loss]));
    return sum;
}
