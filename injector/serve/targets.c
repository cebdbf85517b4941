#include <jansson.h>
#include <stdlib.h>

#include "analyzers/base/text.h"
#include "injector/serve/labels.h"
#include "injector/serve/metrics.h"

static json_t *target_of(const struct sw_fleet *fleet, const struct sw_member *member, const char *host)
{
    SW_AUTO_FREE char *program = sw_text_safe(member->view.header.program, SW_TEXT_PLAIN);
    SW_AUTO_FREE char *pid = sw_format("%u", member->pid);
    /* Scrapers add the first to the query, and Pyroscope files profiles under the last. */
    json_t *labels = json_pack("{ss ss ss ss}", "__param_pid", pid, "pid", pid, "program", program,
                               "service_name", program);
    sw_user_labels users = sw_user_labels_merge(member->own_labels, fleet->labels);
    SW_EACH(label, &users)
        json_object_set_new(labels, label->name, json_string(label->value));
    sw_user_labels_free(&users);
    return json_pack("{s[s] so}", "targets", host, "labels", labels);
}

struct sw_reply sw_targets_reply(const struct sw_fleet *fleet, const char *host)
{
    json_t *targets = json_array();
    SW_EACH(member, &fleet->members)
        json_array_append_new(targets, target_of(fleet, *member, host));
    struct sw_buffer body;
    FILE *out = sw_buffer_open(&body);
    json_dumpf(targets, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(targets);
    return sw_reply_of(SW_HTTP_OK, "application/json", &body);
}
