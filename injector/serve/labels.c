#include "injector/serve/labels.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"

/* What the plain style spells out has backslashes, which the format wants doubled. */
void sw_label_write(FILE *out, const char *name, const char *untrusted)
{
    SW_AUTO_FREE char *plain = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    fprintf(out, "%s=\"", name);
    sw_text_write(out, plain, SW_TEXT_QUOTED);
    fputc('"', out);
}

static void add_new(sw_user_labels *labels, const char *text)
{
    for (struct sw_label label; sw_label_next(&text, &label);) {
        char *name = sw_copy(label.name, label.name_length);
        bool known = false;
        SW_EACH(earlier, labels)
            known |= strcmp(earlier->name, name) == 0;
        if (known) {
            free(name);
            continue;
        }
        SW_AUTO_FREE char *value = sw_copy(label.value, label.value_length);
        *SW_PUSH(labels) = (struct sw_user_label){name, sw_text_safe(value, SW_TEXT_PLAIN)};
    }
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct sw_user_label *)one)->name, ((const struct sw_user_label *)other)->name);
}

sw_user_labels sw_user_labels_merge(const char *own, const char *common)
{
    sw_user_labels labels = {0};
    add_new(&labels, own);
    add_new(&labels, common);
    SW_SORT(&labels, by_name);
    return labels;
}

void sw_user_labels_free(sw_user_labels *labels)
{
    SW_EACH(label, labels) {
        free(label->name);
        free(label->value);
    }
    free(labels->items);
}

char *sw_labels_of_program(const char *program, const char *own, const char *common)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    if (program)
        sw_label_write(out, "program", program);
    sw_user_labels labels = sw_user_labels_merge(own, common);
    SW_EACH(label, &labels) {
        if (program || label > labels.items)
            fputc(',', out);
        sw_label_write(out, label->name, label->value);
    }
    sw_user_labels_free(&labels);
    return sw_buffer_close(&buffer);
}
