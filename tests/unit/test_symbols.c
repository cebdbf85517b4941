#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/read/symbols.h"
#include "tests/support/recording_builder.h"

static char folder[] = "/tmp/selfwatch-symbols-XXXXXX";

/* One file as module 1 of a recording. */
struct subject {
    struct sw_recording *recording;
    struct sw_symbols *symbols;
    const char *build;
};

struct place {
    uint64_t frame;
    unsigned line;
};

static int run(char *const arguments[])
{
    pid_t pid;
    int status = -1;
    if (posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(pid, &status, 0);
    return status;
}

static int build_subjects(void **state)
{
    (void)state;
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return -1;
    return run((char *[]){SW_TEST_SOURCE "/tests/unit/symbols/build.sh", NULL});
}

static int remove_subjects(void **state)
{
    (void)state;
    return run((char *[]){"rm", "-r", folder, NULL});
}

static struct subject from_builder(struct sw_builder *builder, const char *build, const char *debug_dir)
{
    struct subject subject = {sw_builder_load(builder), sw_symbols_new(&debug_dir, debug_dir != NULL), build};
    sw_builder_free(builder);
    return subject;
}

static struct subject open_subject(const char *file, const char *build, const char *debug_dir)
{
    struct sw_builder builder;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    sw_builder_begin(&builder);
    sw_build_module(&builder, path);
    return from_builder(&builder, build, debug_dir);
}

static void close_subject(struct subject subject)
{
    sw_symbols_free(subject.symbols);
    sw_recording_close(subject.recording);
}

static struct place place_of(struct subject subject, const char *label)
{
    char text[256];
    snprintf(text, sizeof text, "%s.places", subject.build);
    FILE *file = fopen(text, "r");
    assert_non_null(file);
    struct place place = {0};
    while (fgets(text, sizeof text, file)) {
        char *rest = text + strcspn(text, " ");
        *rest++ = '\0';
        if (strcmp(text, label) != 0)
            continue;
        place.frame = SW_FRAME(1, strtoull(rest, &rest, 16));
        place.line = (unsigned)strtoul(rest, NULL, 10);
    }
    fclose(file);
    assert_int_not_equal(place.frame, 0);
    return place;
}

static struct sw_locations look_up(struct subject subject, const char *label, enum sw_detail detail)
{
    return sw_symbols_frame(subject.symbols, subject.recording, place_of(subject, label).frame, detail);
}

static const char *name_at(struct subject subject, uint64_t frame)
{
    return sw_symbols_frame(subject.symbols, subject.recording, frame, SW_DETAIL_NAMES).items->function;
}

static const char *variable(struct subject subject, const char *label)
{
    return sw_symbols_data(subject.symbols, subject.recording, place_of(subject, label).frame);
}

static enum sw_module_state state_of(struct subject subject)
{
    return sw_symbols_module_state(subject.symbols, subject.recording->modules.items);
}

static void expect_full_detail(struct subject subject, const char *scope)
{
    static const char *const functions[] = {"innermost", "middle", "outermost"};
    static const char *const labels[] = {"inlined", "middle", "outermost"};
    struct sw_locations found = look_up(subject, "inlined", SW_DETAIL_LINES);
    assert_int_equal(found.count, 3);
    for (size_t i = 0; i < 3; i++) {
        char expected[64];
        snprintf(expected, sizeof expected, "%s%s", scope, functions[i]);
        assert_string_equal(found.items[i].function, expected);
        assert_string_equal(found.items[i].file, "subject.c");
        assert_int_equal(found.items[i].line, place_of(subject, labels[i]).line);
        assert_int_equal(found.items[i].inlined, i < 2);
    }
    struct sw_locations quick = look_up(subject, "inlined", SW_DETAIL_NAMES);
    assert_int_equal(quick.count, 1);
    assert_null(quick.items->file);
    assert_ptr_equal(quick.items->function, found.items[2].function);
    assert_int_equal(state_of(subject), SW_MODULE_SYMBOLS);
    close_subject(subject);
}

static void expect_name_alone(struct subject subject)
{
    struct sw_locations found = look_up(subject, "inlined", SW_DETAIL_LINES);
    assert_int_equal(found.count, 1);
    assert_string_equal(found.items->function, "outermost");
    assert_null(found.items->file);
    close_subject(subject);
}

static void expect_no_name(struct subject subject, enum sw_module_state why)
{
    struct sw_locations found = look_up(subject, "inlined", SW_DETAIL_LINES);
    assert_int_equal(found.count, 1);
    assert_false(found.items->named);
    assert_null(found.items->file);
    assert_null(variable(subject, "ledger_lock"));
    assert_int_equal(state_of(subject), why);
    close_subject(subject);
}

static void each_compiler_gives_lines_and_inlined_calls(void **state)
{
    (void)state;
    static const char *const builds[] = {"gcc", "dwarf4", "other", "lto", "no_id"};
    for (size_t i = 0; i < SW_COUNT_OF(builds); i++)
        expect_full_detail(open_subject(builds[i], builds[i], NULL), "");
    expect_full_detail(open_subject("cxx", "cxx", NULL), "shop::");
}

static void separate_debug_files_are_found(void **state)
{
    (void)state;
    expect_full_detail(open_subject("stripped", "gcc", "store"), "");
    expect_full_detail(open_subject("linked", "no_id", NULL), "");
    expect_full_detail(open_subject("namesake", "other", NULL), "");
    expect_full_detail(open_subject("shared", "gcc", NULL), "");
    expect_name_alone(open_subject("mini", "gcc", NULL));
}

static void debug_file_with_another_checksum_is_not_used(void **state)
{
    (void)state;
    expect_no_name(open_subject("mislinked", "no_id", NULL), SW_MODULE_STRIPPED);
}

static void unnamed_function_is_one_frame(void **state)
{
    (void)state;
    struct subject subject = open_subject("stripped", "gcc", NULL);
    char expected[64];
    snprintf(expected, sizeof expected, "stripped+0x%llx",
             SW_FRAME_ADDRESS(place_of(subject, "outermost").frame));
    assert_string_equal(name_at(subject, place_of(subject, "inlined").frame), expected);
    assert_string_equal(name_at(subject, place_of(subject, "plain").frame), expected);
    expect_no_name(subject, SW_MODULE_STRIPPED);
}

static void replaced_file_is_not_used(void **state)
{
    (void)state;
    assert_int_equal(link("gcc", "deployed"), 0);
    struct subject replaced = open_subject("deployed", "gcc", NULL);
    struct subject removed = open_subject("deployed", "gcc", NULL);
    struct subject rescued = open_subject("deployed", "gcc", "store");
    assert_int_equal(unlink("deployed"), 0);
    expect_no_name(removed, SW_MODULE_MISSING);
    assert_int_equal(link("other", "deployed"), 0);
    expect_no_name(replaced, SW_MODULE_REPLACED);
    expect_full_detail(rescued, "");
}

static void file_without_build_id_must_keep_its_time(void **state)
{
    (void)state;
    struct subject subject = open_subject("no_id", "no_id", NULL);
    assert_int_equal(utimensat(AT_FDCWD, "no_id", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    expect_no_name(subject, SW_MODULE_REPLACED);
}

static void file_overwritten_between_names_and_lines_gives_no_lines(void **state)
{
    (void)state;
    assert_int_equal(run((char *[]){"cp", "gcc", "overwritten", NULL}), 0);
    struct subject subject = open_subject("overwritten", "gcc", NULL);
    assert_int_equal(state_of(subject), SW_MODULE_SYMBOLS);
    assert_int_equal(run((char *[]){"cp", "other", "overwritten", NULL}), 0);
    expect_name_alone(subject);
}

static void pipes_are_never_waited_for(void **state)
{
    (void)state;
    expect_no_name(open_subject("pipe", "gcc", NULL), SW_MODULE_UNREADABLE);
    expect_name_alone(open_subject("orphan", "gcc", NULL));
}

static void stubs_are_named_after_their_targets(void **state)
{
    (void)state;
    static const char *const builds[] = {"gcc", "dwarf4"};
    for (size_t i = 0; i < SW_COUNT_OF(builds); i++) {
        struct subject subject = open_subject(builds[i], builds[i], NULL);
        assert_string_equal(name_at(subject, place_of(subject, "stub").frame + 4), "printf@plt");
        close_subject(subject);
    }
}

static void variables_are_named_with_their_offset(void **state)
{
    (void)state;
    struct subject c = open_subject("gcc", "gcc", NULL);
    struct subject cxx = open_subject("cxx", "cxx", NULL);
    assert_string_equal(variable(c, "ledger_lock"), "ledger_lock");
    assert_string_equal(variable(c, "bank"), "bank+0x28");
    assert_string_equal(variable(c, "local_lock"), "local_lock");
    assert_string_equal(variable(cxx, "local_lock"), "shop::outermost::local_lock");
    assert_null(variable(c, "plain"));
    close_subject(c);
    close_subject(cxx);
}

static void libc_functions_have_their_public_names(void **state)
{
    (void)state;
    static const char *const names[] = {"write", "open", "free", "malloc", "pthread_mutex_lock",
                                        "raise", "puts"};
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    struct sw_builder builder;
    uint64_t frames[SW_COUNT_OF(names)];
    sw_builder_begin(&builder);
    for (size_t i = 0; i < SW_COUNT_OF(names); i++)
        frames[i] = sw_build_frame(&builder, dlsym(libc, names[i]));
    struct subject subject = from_builder(&builder, NULL, NULL);
    for (size_t i = 0; i < SW_COUNT_OF(names); i++)
        assert_string_equal(name_at(subject, frames[i] + 1), names[i]);
    assert_string_equal(name_at(subject, SW_FRAME(SW_MODULE_NONE, 1)), "[generated]");
    assert_string_equal(name_at(subject, SW_FRAME(SW_MODULE_KERNEL, 1)), "[kernel]");
    assert_string_equal(name_at(subject, SW_FRAME(99, 1)), "[unknown]");
    close_subject(subject);
}

static void vdso_is_named_only_if_it_is_ours(void **state)
{
    (void)state;
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!vdso)
        skip();
    struct sw_builder builder;
    sw_builder_begin(&builder);
    uint64_t frame = sw_build_frame(&builder, dlsym(vdso, "__vdso_clock_gettime"));
    struct subject subject = from_builder(&builder, NULL, NULL);
    assert_string_equal(name_at(subject, frame), "clock_gettime");
    subject.recording->modules.items->head.build_id[0] ^= 1;
    assert_memory_equal(name_at(subject, frame), "[vdso]+0x", 9);
    close_subject(subject);
}

static void damaged_elf_files_still_give_an_answer(void **state)
{
    (void)state;
    static uint8_t bytes[1 << 17];
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        int fd = open(round % 2 ? "gcc" : "other", O_RDONLY);
        ssize_t size = read(fd, bytes, sizeof bytes);
        close(fd);
        assert_true(size > 0);
        for (int i = 0; i < 30; i++)
            bytes[rand_r(&seed) % size] = (uint8_t)rand_r(&seed);
        fd = open("damaged", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        assert_int_equal(write(fd, bytes, (size_t)size), size);
        close(fd);
        struct subject subject = open_subject("damaged", round % 2 ? "gcc" : "other", NULL);
        struct sw_locations found = look_up(subject, "inlined", SW_DETAIL_LINES);
        assert_in_range(found.count, 1, 3);
        assert_non_null(found.items[found.count - 1].function);
        close_subject(subject);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_compiler_gives_lines_and_inlined_calls),
        cmocka_unit_test(separate_debug_files_are_found),
        cmocka_unit_test(debug_file_with_another_checksum_is_not_used),
        cmocka_unit_test(unnamed_function_is_one_frame),
        cmocka_unit_test(replaced_file_is_not_used),
        cmocka_unit_test(file_without_build_id_must_keep_its_time),
        cmocka_unit_test(file_overwritten_between_names_and_lines_gives_no_lines),
        cmocka_unit_test(pipes_are_never_waited_for),
        cmocka_unit_test(stubs_are_named_after_their_targets),
        cmocka_unit_test(variables_are_named_with_their_offset),
        cmocka_unit_test(libc_functions_have_their_public_names),
        cmocka_unit_test(vdso_is_named_only_if_it_is_ours),
        cmocka_unit_test(damaged_elf_files_still_give_an_answer),
    };
    return cmocka_run_group_tests(tests, build_subjects, remove_subjects);
}
