#include "analyzers/read/kept_names.h"

#include <inttypes.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/output.h"

#define FIRST_LINE "selfwatch-names 1\n"
#define LINE_OVERHEAD 4 /* two tabs, the rank and a newline */
/* For each rank; several runs may be read at once. */
#define MAX_HELD_BYTES (4ULL * SW_KEPT_NAMES_MAX_BYTES)

/* To free; NULL if nothing identifies the build. */
static char *key_of(const struct sw_module *module, const char *question)
{
    const struct sw_module_head *head = &module->head;
    if (!head->build_id_size)
        return head->file_size ? sw_format("%" PRIu64 "-%" PRIu64 "-%s:%s", head->file_size,
                                           head->file_mtime_ns, module->path, question)
                               : NULL;
    char hex[2 * sizeof head->build_id + 1];
    for (size_t i = 0; i < head->build_id_size; i++)
        snprintf(hex + 2 * i, 3, "%02x", head->build_id[i]);
    return sw_format("%s:%s", hex, question);
}

static uint64_t hash_of(const char *key)
{
    return lzma_crc64((const uint8_t *)key, strlen(key), 0);
}

static bool add(struct sw_kept_names *kept, const char *key, enum sw_kept_rank rank, const char *text)
{
    if (kept->bytes[rank] > MAX_HELD_BYTES)
        return false;
    size_t index = sw_intern(&kept->keys, key, strlen(key));
    if (index == kept->answers.count) {
        *SW_PUSH(&kept->answers) = (struct sw_kept_answer){0};
        *sw_map_at(&kept->by_key, hash_of(key)) = index + 1;
    }
    struct sw_kept_answer *answer = &kept->answers.items[index];
    if (answer->rank >= rank)
        return false;
    char *copy = sw_copy_text(text);
    free(answer->text);
    *answer = (struct sw_kept_answer){rank, copy};
    kept->bytes[rank] += strlen(key) + strlen(text) + LINE_OVERHEAD;
    return true;
}

struct sw_kept_answer sw_kept_get(const struct sw_kept_names *kept, const struct sw_module *module,
                                  const char *question)
{
    SW_AUTO_FREE char *key = key_of(module, question);
    uint64_t place = key ? sw_map_get(&kept->by_key, hash_of(key)) : 0;
    bool found = place && strcmp(kept->keys.keys.items[place - 1].bytes, key) == 0;
    return found ? kept->answers.items[place - 1] : (struct sw_kept_answer){0};
}

void sw_kept_put(struct sw_kept_names *kept, const struct sw_module *module, const char *question,
                 enum sw_kept_rank rank, const char *answer)
{
    SW_AUTO_FREE char *key = key_of(module, question);
    if (key && rank != SW_KEPT_NOTHING && !strpbrk(key, "\t\n") && !strchr(answer, '\n'))
        kept->changed |= add(kept, key, rank, answer);
}

/* A last line without its newline may have been cut short. */
static void take_lines(struct sw_kept_names *kept, char *line)
{
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        char *tab = strchr(line, '\t');
        if (!tab || tab[1] < '0' + SW_KEPT_OFFSET || tab[1] > '0' + SW_KEPT_DETAIL || tab[2] != '\t')
            continue;
        *tab = '\0';
        add(kept, line, (enum sw_kept_rank)(tab[1] - '0'), tab + 3);
    }
}

void sw_kept_load(struct sw_kept_names *kept, int folder)
{
    int fd = sw_file_open(folder, SW_KEPT_NAMES_FILE);
    if (fd < 0)
        return;
    struct stat status;
    size_t size =
        fstat(fd, &status) == 0 && status.st_size <= SW_KEPT_NAMES_MAX_BYTES ? (size_t)status.st_size : 0;
    SW_AUTO_FREE char *text = sw_alloc(size + 1, 1);
    bool usable = read(fd, text, size) > 0 && strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) == 0;
    close(fd);
    if (usable)
        take_lines(kept, text + strlen(FIRST_LINE));
}

void sw_kept_write(struct sw_kept_names *kept, FILE *out, size_t limit)
{
    size_t written = strlen(FIRST_LINE);
    fputs(FIRST_LINE, out);
    for (enum sw_kept_rank rank = SW_KEPT_DETAIL; rank > SW_KEPT_NOTHING; rank--)
        for (size_t i = 0; i < kept->answers.count; i++) {
            const struct sw_kept_answer *answer = &kept->answers.items[i];
            const struct sw_key *key = &kept->keys.keys.items[i];
            if (answer->rank != rank || written + key->size + strlen(answer->text) + LINE_OVERHEAD > limit)
                continue;
            written += key->size + strlen(answer->text) + LINE_OVERHEAD;
            fprintf(out, "%s\t%d\t%s\n", (const char *)key->bytes, (int)rank, answer->text);
        }
    kept->changed = false;
}

void sw_kept_names_free(struct sw_kept_names *kept)
{
    SW_EACH(answer, &kept->answers)
        free(answer->text);
    free(kept->answers.items);
    sw_interner_free(&kept->keys);
    sw_map_free(&kept->by_key);
}
