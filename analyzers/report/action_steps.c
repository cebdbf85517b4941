#include "analyzers/report/action_steps.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"

#define MAX_LAST_WORDS 200

static const char *text_of(const json_t *step, const char *key)
{
    const char *text = json_string_value(json_object_get(step, key));
    return text ? text : "";
}

static bool has(const json_t *step, const char *key, const char *value)
{
    return strcmp(text_of(step, key), value) == 0;
}

static void stamp(json_t *step)
{
    sw_json_set_text(step, "time", sw_format_time((uint64_t)time(NULL) * SW_SECOND_NS).text);
}

json_t *sw_command_step(uint32_t capture, uint64_t timeout_ns)
{
    json_t *step =
        json_pack("{ss ss sI sn sn sn sn so ss si}", "type", "command", "result", "running", "capture",
                  (json_int_t)capture, "time", "status", "signal", "seconds", "timeout_seconds",
                  sw_json_number((double)timeout_ns / 1e9), "output", "", "output_bytes", 0);
    stamp(step);
    return step;
}

json_t *sw_signal_step(uint32_t capture, int signal)
{
    json_t *step = json_pack("{ss ss sI sn ss sn}", "type", "signal", "result", "pending", "capture",
                             (json_int_t)capture, "time", "signal", sw_format_signal(signal).text, "reason");
    stamp(step);
    return step;
}

void sw_command_result_add_output(struct sw_command_result *result, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, result->output_bytes++)
        (result->output_bytes < SW_OUTPUT_KEPT ? result->head
                                               : result->tail)[result->output_bytes % SW_OUTPUT_KEPT] =
            bytes[i];
}

/* Lines stay lines, and whatever else could steer a terminal is spelled out. */
static void write_safely(FILE *out, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t end = at;
        while (end < size && bytes[end] && bytes[end] != '\n')
            end++;
        bool ends_line = end < size && bytes[end] == '\n';
        SW_AUTO_FREE char *piece =
            sw_copy(bytes + at, end - at - (ends_line && end > at && bytes[end - 1] == '\r'));
        sw_text_write(out, piece, SW_TEXT_PLAIN);
        if (end < size)
            fputs(ends_line ? "\n" : "\\x00", out);
        at = end;
    }
}

static json_t *output_json(const struct sw_command_result *result)
{
    char kept[2 * SW_OUTPUT_KEPT] = "";
    uint64_t total = result->output_bytes, left_out = total > sizeof kept ? total - sizeof kept : 0;
    size_t count = (size_t)(total - left_out);
    for (size_t i = 0; i < count; i++)
        kept[i] = *(i < SW_OUTPUT_KEPT ? &result->head[i] : &result->tail[(i + left_out) % SW_OUTPUT_KEPT]);
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    write_safely(out, kept, left_out ? SW_OUTPUT_KEPT : count);
    if (left_out) {
        fprintf(out, "\n[%s byte%s left out]\n", sw_format_count((double)left_out).text, sw_plural(left_out));
        write_safely(out, kept + SW_OUTPUT_KEPT, SW_OUTPUT_KEPT);
    }
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    return json_string(text);
}

void sw_command_step_end(json_t *step, const struct sw_command_result *result)
{
    static const char *const names[] = {
        [SW_COMMAND_EXITED] = "failed",           [SW_COMMAND_KILLED] = "killed",
        [SW_COMMAND_TIMED_OUT] = "timed-out",     [SW_COMMAND_INTERRUPTED] = "interrupted",
        [SW_COMMAND_NOT_STARTED] = "not-started", [SW_COMMAND_LOST] = "unknown"};
    bool exited = result->end == SW_COMMAND_EXITED;
    sw_json_set_text(step, "result", exited && result->code == 0 ? "succeeded" : names[result->end]);
    if (exited)
        sw_json_set_number(step, "status", result->code);
    if (result->end == SW_COMMAND_KILLED)
        sw_json_set_text(step, "signal", sw_format_signal(result->code).text);
    if (result->end != SW_COMMAND_LOST)
        sw_json_set_number(step, "seconds", (double)result->duration_ns / 1e9);
    json_object_set_new(step, "output", output_json(result));
    sw_json_set_number(step, "output_bytes", (double)result->output_bytes);
}

void sw_signal_step_end(json_t *step, const char *refusal)
{
    sw_json_set_text(step, "result", refusal ? "not-sent" : "sent");
    sw_json_set_text(step, "reason", refusal);
    stamp(step);
}

bool sw_step_is_open(const json_t *step)
{
    return has(step, "result", "running") || has(step, "result", "pending");
}

void sw_step_give_up(json_t *step)
{
    sw_json_set_text(step, "result", "unknown");
}

static struct sw_words duration_of(const json_t *step, const char *key)
{
    double ns = json_number_value(json_object_get(step, key)) * 1e9;
    return sw_format_duration(ns > 1e6 ? ns : 1e6);
}

static char *signal_text(const json_t *step)
{
    const char *name = text_of(step, "signal");
    if (has(step, "result", "sent"))
        return sw_format("%s was sent", name);
    if (has(step, "result", "not-sent"))
        return sw_format("%s was not sent: %s", name, text_of(step, "reason"));
    return sw_format(
        has(step, "result", "pending") ? "%s is yet to be sent" : "whether %s was sent is unknown", name);
}

static char *command_text(const json_t *step)
{
    struct sw_words taken = duration_of(step, "seconds"), timeout = duration_of(step, "timeout_seconds");
    if (has(step, "result", "running"))
        return sw_format("the command is running, for at most %s", timeout.text);
    if (has(step, "result", "succeeded"))
        return sw_format("the command exited with status 0 after %s", taken.text);
    if (has(step, "result", "failed"))
        return sw_format("the command failed: it exited with status %.0f after %s",
                         json_number_value(json_object_get(step, "status")), taken.text);
    if (has(step, "result", "killed"))
        return sw_format("the command was killed by %s after %s", text_of(step, "signal"), taken.text);
    if (has(step, "result", "timed-out"))
        return sw_format("the command timed out, and was killed at its timeout of %s", timeout.text);
    if (has(step, "result", "interrupted"))
        return sw_format("the command was cut short after %s, because selfwatch was interrupted", taken.text);
    return sw_copy_text(has(step, "result", "not-started") ? "the command could not be started"
                                                           : "how the command ended is unknown");
}

char *sw_step_text(const json_t *step, bool with_last_words)
{
    if (has(step, "type", "signal"))
        return signal_text(step);
    char *text = command_text(step);
    const char *output = text_of(step, "output"), *end = output + strlen(output);
    while (end > output && end[-1] == '\n')
        end--;
    if (!with_last_words || has(step, "result", "succeeded") || end == output)
        return text;
    const char *start = end;
    while (start > output && start[-1] != '\n' && (end - start < MAX_LAST_WORDS || (*start & 0xc0) == 0x80))
        start--;
    char *longer = sw_format("%s (\"%.*s\")", text, (int)(end - start), start);
    free(text);
    return longer;
}

void sw_diagnosis_add_step(struct sw_diagnosis *diagnosis, json_t *step)
{
    const char *result = sw_diagnosis_keep(diagnosis, sw_step_text(step, false));
    *SW_PUSH(&diagnosis->steps) =
        (struct sw_action_step){text_of(step, "time"), result, text_of(step, "output"), step};
}
