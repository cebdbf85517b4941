/* Random stacks, written in each format and encoding, must be read back exactly. */
#include "tests/support/unit.h"

#include <iconv.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/import/import.h"

#define ROUNDS 60
#define MAX_DEPTH 6
#define MAX_JUNK 64

static const char *const native_names[] = {"main",
                                           "add",
                                           "operator new",
                                           "ns::f<int, char>",
                                           "(anonymous namespace)::g",
                                           "operator<<",
                                           "h(int, char const*)",
                                           "caf\xc3\xa9\xf0\x9f\x94\xa5",
                                           "std::function<void ()>::operator()"};
static const char *const java_names[] = {"a.B.run", "a.B$C.<init>", "a.B.lambda$main$0", "a.Caf\xc3\xa9.at"};
static const char *const thread_names[] = {"app", "io worker 2", "dd", "a:b #1"};

struct stack {
    const char *names[MAX_DEPTH]; /* innermost first */
    size_t depth;
    const char *thread;
    unsigned value;
};

static void write_folded(FILE *out, const struct stack *stack, unsigned *seed)
{
    for (size_t i = stack->depth; i-- > 0;)
        fprintf(out, "%s%s", stack->names[i], i ? ";" : pick(seed, 2) ? " " : "\t");
    fprintf(out, pick(seed, 2) ? "%g\n" : "%e \n\n", (double)stack->value);
}

static void write_perf(FILE *out, const struct stack *stack, unsigned *seed)
{
    fprintf(out, "%s %5u %s5.%06u: %10u cycles:u: \n", stack->thread, 1 + pick(seed, 3),
            pick(seed, 2) ? "[003] " : "", pick(seed, 1000000), stack->value);
    for (size_t i = 0; i < stack->depth; i++)
        fprintf(out, "%s%16x %s%s%s\n", pick(seed, 4) ? "\t" : "        ", pick(seed, 1 << 20),
                stack->names[i], pick(seed, 2) ? "+0x1f" : "", pick(seed, 2) ? " (/bin/a b)" : "");
    fputc('\n', out);
}

static void write_gdb(FILE *out, const struct stack *stack, unsigned *seed)
{
    fprintf(out, "\nThread 1 (Thread 0x7f00 (LWP 7) \"%s\"):\n", stack->thread);
    for (size_t i = 0; i < stack->depth; i++)
        fprintf(out, "#%-2zu %s%s%s(%s)%sat a.c:3\n%s", i, pick(seed, 2) ? "0x00005555 in " : "",
                stack->names[i], pick(seed, 4) ? " " : "\n    ", pick(seed, 2) ? "s=0x1 \" () at \"" : "",
                pick(seed, 4) ? " " : "\n    ", pick(seed, 2) ? "        count = 12\n" : "");
}

static void write_jstack(FILE *out, const struct stack *stack, unsigned *seed)
{
    fprintf(out, "\"%s\" #1 prio=5 tid=0x1 nid=0x7 runnable\n", stack->thread);
    for (size_t i = 0; i < stack->depth; i++)
        fprintf(out, "\tat %s(B.java:3)\n%s", stack->names[i],
                pick(seed, 3) ? "" : "\t- locked <0x1> (a B)\n");
}

struct writer {
    const struct sw_text_format *format;
    void (*write)(FILE *out, const struct stack *stack, unsigned *seed);
    bool has_values;
};

/* The sum over the stacks of value times a hash of the names, which no mistake is likely to keep. */
static uint64_t mixed(uint64_t hash, const char *name)
{
    for (; *name; name++)
        hash = hash * 1099511628211ULL + (unsigned char)*name;
    return hash * 31;
}

static uint64_t write_random_stack(FILE *out, const struct writer *writer, unsigned *seed)
{
    struct stack stack = {.depth = 1 + pick(seed, MAX_DEPTH),
                          .thread = writer->format == &sw_folded_text
                                        ? ""
                                        : thread_names[pick(seed, SW_COUNT_OF(thread_names))],
                          .value = writer->has_values ? 1 + pick(seed, 5000) : 1};
    uint64_t hash = mixed(1, stack.thread);
    for (size_t i = stack.depth; i-- > 0;) {
        stack.names[i] = writer->format == &sw_jstack_text
                             ? java_names[pick(seed, SW_COUNT_OF(java_names))]
                             : native_names[pick(seed, SW_COUNT_OF(native_names))];
        hash = mixed(hash, stack.names[i]);
    }
    writer->write(out, &stack, seed);
    return hash * stack.value;
}

static uint64_t digest_of(const struct sw_profile *profile)
{
    uint64_t digest = 0;
    sw_part_list parts = sw_profile_by_thread(profile);
    SW_EACH(part, &parts) {
        const struct sw_trace *trace = profile->stacks.items[part->stack].trace;
        uint64_t hash =
            mixed(1, part->thread == SW_NO_THREAD ? "" : profile->thread_ids.items[part->thread].name);
        for (size_t depth = trace->depth; depth-- > 0;)
            hash = mixed(hash, trace->frames[depth].function->name);
        digest += hash * (uint64_t)part->value;
    }
    free(parts.items);
    return digest;
}

/* Returns a stream of the text with other line endings and in another encoding. */
static FILE *saved_as(const char *text, const char *ending, const char *encoding)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    for (; *text; text++)
        (void)(*text == '\n' ? fputs(ending, out) : fputc(*text, out));
    SW_AUTO_FREE char *ended = sw_buffer_close(&buffer);
    size_t room = 2 * buffer.size + 2;
    SW_AUTO_FREE char *encoded = sw_alloc(room, 1);
    char *from = ended;
    char *to = encoded;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    assert_int_equal(iconv(converter, &from, &buffer.size, &to, &room), 0);
    iconv_close(converter);
    FILE *file = tmpfile();
    assert_non_null(file);
    fwrite(encoded, 1, (size_t)(to - encoded), file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    return file;
}

struct junk {
    size_t lines[MAX_JUNK];
    size_t count, reported;
};

static void expect_junk(void *context, size_t line, const char *cause, const char *text)
{
    struct junk *junk = context;
    if (junk->reported == junk->count || line != junk->lines[junk->reported++])
        fail_msg("line %zu: %s: %s", line, cause, text);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void check_round(const struct writer *writer, unsigned round, size_t stacks)
{
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    static const char *const encodings[] = {"UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE"};
    unsigned seed = round;
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    struct junk junk = {0};
    uint64_t digest = 0;
    for (size_t i = 0; i < stacks; i++) {
        fputs(pick(&seed, 8) ? "" : "\xef\xbb\xbf", out);
        digest += write_random_stack(out, writer, &seed);
        if (junk.count < MAX_JUNK && !pick(&seed, 10)) {
            fputs("not a stack\n", out);
            junk.lines[junk.count++] = count_lines(sw_buffer_flush(&buffer));
        }
    }
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    FILE *in =
        saved_as(text, endings[round % SW_COUNT_OF(endings)], encodings[round % SW_COUNT_OF(encodings)]);
    struct sw_tracer tracer = {0};
    struct sw_import import = {.tracer = &tracer, .on_fault = expect_junk, .context = &junk};
    sw_import_read(&import, in);
    assert_string_equal(import.refusal.text, "");
    assert_string_equal(import.format->name, writer->format->name);
    assert_int_equal(junk.reported, junk.count);
    assert_int_equal(import.events.count, 1);
    assert_int_equal(digest_of(&import.events.items->profile), digest);
    sw_import_free(&import);
    sw_tracer_free(&tracer);
    fclose(in);
}

static const struct writer writers[] = {
    {&sw_folded_text, write_folded, true},
    {&sw_perf_script_text, write_perf, true},
    {&sw_gdb_text, write_gdb, false},
    {&sw_jstack_text, write_jstack, false},
};

TEST(every_format_is_recognised_and_read_back_with_its_junk_reported)
{
    for (size_t i = 0; i < SW_COUNT_OF(writers); i++)
        for (unsigned round = 0; round < ROUNDS; round++)
            check_round(&writers[i], round, 1 + round);
}

TEST(lines_and_characters_survive_the_ends_of_blocks)
{
    for (unsigned round = 0; round < 6; round++)
        check_round(&writers[0], round, 40000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_is_recognised_and_read_back_with_its_junk_reported),
        cmocka_unit_test(lines_and_characters_survive_the_ends_of_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
