#include "tests/support/recording_builder.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND 1000000000ULL
#define SOME_DAY_NS (1800000000ULL * SECOND)

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    abort();
}

void sw_build_bytes(struct sw_builder *builder, const void *bytes, size_t size)
{
    if (!size)
        return;
    builder->bytes = sw_resize(builder->bytes, builder->size + size, 1);
    memcpy(builder->bytes + builder->size, bytes, size);
    builder->size += size;
}

void sw_builder_begin(struct sw_builder *builder)
{
    *builder = (struct sw_builder){.time_ns = SECOND};
    struct sw_file_header header = {.format = SW_RECORDING_FORMAT};
    memcpy(header.magic, SW_RECORDING_MAGIC, sizeof header.magic);
    sw_build_bytes(builder, &header, sizeof header);
}

void sw_builder_free(struct sw_builder *builder)
{
    free(builder->bytes);
    sw_map_free(&builder->module_by_start);
}

void sw_build_shaped(struct sw_builder *builder, struct sw_record_header shape, const void *head,
                     const void *rows)
{
    static const uint8_t zeros[8];
    size_t start = builder->size;
    size_t row_bytes = (size_t)shape.rows * shape.row_size;
    size_t used = sizeof shape + shape.head_size + row_bytes;
    shape.size = (uint32_t)((used + 7) & ~(size_t)7);
    shape.mark = SW_RECORD_MARK;
    shape.incident = builder->incident;
    shape.sequence = ++builder->sequence;
    shape.time_ns = builder->time_ns;
    sw_build_bytes(builder, &shape, sizeof shape);
    sw_build_bytes(builder, head, shape.head_size);
    sw_build_bytes(builder, rows, row_bytes);
    sw_build_bytes(builder, zeros, shape.size - used);
    uint32_t checksum =
        sw_checksum(0, builder->bytes + start + sizeof checksum, shape.size - sizeof checksum);
    memcpy(builder->bytes + start, &checksum, sizeof checksum);
}

void sw_build_record(struct sw_builder *builder, enum sw_record_kind kind, const void *head, const void *rows,
                     size_t row_count)
{
    struct sw_record_header shape = {.kind = (uint16_t)kind,
                                     .head_size = head ? sw_records[kind].head_size : 0,
                                     .row_size = sw_records[kind].row_size,
                                     .rows = (uint32_t)row_count};
    sw_build_shaped(builder, shape, head, rows);
}

void sw_build_process(struct sw_builder *builder, const char *program, uint32_t pid)
{
    struct sw_process_head head = {.pid = pid,
                                   .parent_pid = 1,
                                   .flags = SW_PROCESS_ROOT,
                                   .realtime_ns = SOME_DAY_NS,
                                   .interval_ns = SECOND};
    char *text = NULL;
    int length = asprintf(&text, "%s%c/usr/bin/%s%ctesthost%c%s", program, 0, program, 0, 0, program);
    require(length > 0, "asprintf");
    sw_build_record(builder, SW_RECORD_PROCESS, &head, text, (size_t)length + 1);
    free(text);
}

static void take_build_id(struct sw_module_head *head, Elf *elf)
{
    const void *id = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (size > 0 && (size_t)size <= sizeof head->build_id) {
        head->build_id_size = (uint32_t)size;
        memcpy(head->build_id, id, (size_t)size);
    }
    elf_end(elf);
}

static void identify(struct sw_module_head *head, const char *path)
{
    struct stat status;
    elf_version(EV_CURRENT);
    if (strcmp(path, "[vdso]") == 0) {
        Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
        if (image)
            take_build_id(head,
                          elf_memory((char *)image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)));
    } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        head->file_size = (uint64_t)status.st_size;
        head->file_mtime_ns = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        require(fd >= 0, path);
        take_build_id(head, elf_begin(fd, ELF_C_READ, NULL));
        close(fd);
    }
}

uint32_t sw_build_module(struct sw_builder *builder, const char *path)
{
    struct sw_module_head head = {.id = ++builder->modules};
    identify(&head, path);
    sw_build_record(builder, SW_RECORD_MODULE, &head, path, strlen(path) + 1);
    return head.id;
}

uint64_t sw_build_frame(struct sw_builder *builder, const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    require(dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) != 0, "dladdr1");
    uint64_t *id = sw_map_at(&builder->module_by_start, (uintptr_t)info.dli_fbase);
    if (!*id) {
        bool is_vdso = (uintptr_t)info.dli_fbase == getauxval(AT_SYSINFO_EHDR);
        char *path =
            is_vdso ? strdup("[vdso]") : realpath(*object->l_name ? object->l_name : "/proc/self/exe", NULL);
        require(path != NULL, "realpath");
        *id = sw_build_module(builder, path);
        free(path);
    }
    return SW_FRAME(*id, (uintptr_t)address - object->l_addr);
}

uint32_t sw_build_stack(struct sw_builder *builder, const uint64_t *frames, size_t depth)
{
    struct sw_stack_head head = {.id = ++builder->stacks};
    sw_build_record(builder, SW_RECORD_STACK, &head, frames, depth);
    return head.id;
}

void sw_build_thread(struct sw_builder *builder, uint32_t tid, enum sw_thread_change change, const char *name)
{
    struct sw_thread_row row = {.time_ns = builder->time_ns, .tid = tid, .change = change};
    memcpy(row.name, name, strnlen(name, sizeof row.name));
    sw_build_record(builder, SW_RECORD_THREADS, NULL, &row, 1);
}

void sw_build_counters(struct sw_builder *builder, const uint64_t values[SW_COUNTER_COUNT])
{
    uint8_t bytes[SW_COUNTER_COUNT * SW_VARINT_MAX];
    size_t size = 0;
    for (size_t i = 0; i < SW_COUNTER_COUNT; i++)
        size += sw_varint_put(bytes + size, values[i]);
    sw_build_record(builder, SW_RECORD_COUNTERS, NULL, bytes, size);
}

void sw_build_samples(struct sw_builder *builder, enum sw_event event, const struct sw_sample_row *rows,
                      size_t count)
{
    sw_build_record(builder, SW_RECORD_SAMPLES, &(struct sw_samples_head){.event = event}, rows, count);
}

void sw_build_note(struct sw_builder *builder, enum sw_note_kind kind, const char *text)
{
    sw_build_record(builder, SW_RECORD_NOTE, &(struct sw_note_head){.kind = kind}, text, strlen(text) + 1);
}

void sw_build_end(struct sw_builder *builder, enum sw_end_kind kind, int status)
{
    sw_build_record(builder, SW_RECORD_END, &(struct sw_end_head){kind, status}, NULL, 0);
}

static int filled(const struct sw_builder *builder, int fd)
{
    require(fd >= 0 && write(fd, builder->bytes, builder->size) == (ssize_t)builder->size, "recording");
    return fd;
}

void sw_builder_save(const struct sw_builder *builder, const char *path)
{
    close(filled(builder, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)));
}

int sw_builder_file(const struct sw_builder *builder)
{
    return filled(builder, memfd_create("recording", MFD_CLOEXEC));
}

struct sw_recording *sw_builder_load(const struct sw_builder *builder)
{
    struct sw_recording *recording = sw_recording_adopt(sw_builder_file(builder), "test.swr");
    sw_recording_update(recording);
    return recording;
}
