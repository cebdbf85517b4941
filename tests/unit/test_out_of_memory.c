/* Every failed allocation ends the tool with one message and status 125.
 *
 * The linker routes the tool's allocations here. At the first one from each chain of callers the process
 * forks: the child's allocation fails, and the parent checks how the child ended and goes on. */
#include "tests/support/unit.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/json.h"
#include "analyzers/base/text.h"
#include "injector/commands.h"

#define SAMPLES SW_TEST_SOURCE "/tests/samples/"
#define MESSAGE "selfwatch: out of memory\n"
#ifdef __SANITIZE_ADDRESS__
#define CHAIN_DEPTH 7 /* the sanitizer's own backtrace is one of the frames */
#else
#define CHAIN_DEPTH 6
#endif
#define CHAIN_SLOTS (1U << 20)

static struct results {
    unsigned failed, mishandled;
    int status;
} * results; /* shared with the process that runs the work */

static bool is_failing;
static int log_file;

static bool is_new_chain(void *const *chain)
{
    static bool seen[CHAIN_SLOTS];
    uint64_t hash = 0;
    for (int i = 0; i < CHAIN_DEPTH; i++)
        hash = (hash ^ (uintptr_t)chain[i]) * 0x9e3779b97f4a7c15;
    bool *slot = &seen[(hash >> 32) % CHAIN_SLOTS], is_new = !*slot;
    *slot = true;
    return is_new;
}

static bool ended_out_of_memory(pid_t child, int messages)
{
    int status = 0;
    char last[sizeof MESSAGE] = "";
    waitpid(child, &status, 0);
    return WIFEXITED(status) && WEXITSTATUS(status) == 125 &&
           pread(messages, last, strlen(MESSAGE), lseek(messages, 0, SEEK_END) - (off_t)strlen(MESSAGE)) >
               0 &&
           strcmp(last, MESSAGE) == 0;
}

static bool fails(void)
{
    void *chain[CHAIN_DEPTH] = {0};
    if (!is_failing || !backtrace(chain, CHAIN_DEPTH) || !is_new_chain(chain))
        return false;
    int messages = memfd_create("messages", 0);
    pid_t child = fork();
    if (child == 0) {
        is_failing = false;
        dup2(messages, STDERR_FILENO);
        errno = ENOMEM;
        return true;
    }
    results->failed++;
    if (!ended_out_of_memory(child, messages)) {
        results->mishandled++;
        dprintf(log_file, "this allocation's failure was mishandled:\n");
        backtrace_symbols_fd(chain, CHAIN_DEPTH, log_file);
    }
    close(messages);
    return false;
}

#define WRAP(type, name, parameters, arguments, failure)      \
    type __real_##name parameters;                            \
    type __wrap_##name parameters;                            \
    type __wrap_##name parameters                             \
    {                                                         \
        return fails() ? (failure) : __real_##name arguments; \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NULL)
WRAP(void *, reallocarray, (void *block, size_t count, size_t size), (block, count, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list list), (text, format, list), -1)
WRAP(FILE *, fopencookie, (void *cookie, const char *mode, cookie_io_functions_t io), (cookie, mode, io),
     NULL)
// NOLINTEND(bugprone-macro-parentheses)

static void fail_each_allocation(int (*work)(char **words), char **words, int status, unsigned at_least)
{
    results = mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    results->status = -1;
    pid_t worker = fork();
    if (worker == 0) {
        log_file = dup(STDERR_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        sw_json_check_allocations();
        is_failing = true;
        int ended_with = work(words);
        if (is_failing)
            results->status = ended_with;
        _exit(0);
    }
    waitpid(worker, NULL, 0);
    assert_int_equal(results->mishandled, 0);
    assert_int_equal(results->status, status);
    assert_in_range(results->failed, at_least, CHAIN_SLOTS);
    munmap(results, sizeof *results);
}

#define WORDS(...) ((char **)(const char *[]){__VA_ARGS__, NULL})

static int make_json(char **words)
{
    return json_pack("{s[s]}", words[0], words[1]) ? 0 : 1;
}

static int compose_text(char **words)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    fprintf(out, "%100000s", words[0]);
    long length = ftell(out);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    return length == 100000 && buffer.size == 100000 && strcmp(text + 99996, "last") == 0 ? 0 : 1;
}

TEST(jansson_drops_no_member)
{
    fail_each_allocation(make_json, WORDS("key", "value"), 0, 3);
}

TEST(a_buffer_never_ends_short)
{
    fail_each_allocation(compose_text, WORDS("last"), 0, 2);
}

TEST(report_runs_out_of_memory)
{
    char folder[] = "/tmp/selfwatch-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    SW_AUTO_FREE char *copy = sw_format("cp -r '" SAMPLES "format-1/recordings' %s", folder);
    SW_AUTO_FREE char *remove = sw_format("rm -r %s", folder);
    assert_int_equal(system(copy), 0); // NOLINT(cert-env33-c)
    fail_each_allocation(sw_dispatch, WORDS("report", folder), 0, 500);
    assert_int_equal(system(remove), 0); // NOLINT(cert-env33-c)
}

TEST(flame_runs_out_of_memory)
{
    fail_each_allocation(sw_dispatch, WORDS("flame", SAMPLES "perf-script.txt"), 0, 20);
}

TEST(diff_runs_out_of_memory)
{
    fail_each_allocation(sw_dispatch, WORDS("diff", SAMPLES "format-1.heap", SAMPLES "format-1.heap"), 0, 20);
}

TEST(config_runs_out_of_memory)
{
    fail_each_allocation(sw_dispatch, WORDS("config", "-c", SAMPLES "format-1.ini"), 0, 10);
}

TEST(a_refusal_runs_out_of_memory)
{
    fail_each_allocation(sw_dispatch, WORDS("config", "--cpu-hz", "fast"), 125, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jansson_drops_no_member),      cmocka_unit_test(a_buffer_never_ends_short),
        cmocka_unit_test(report_runs_out_of_memory),    cmocka_unit_test(flame_runs_out_of_memory),
        cmocka_unit_test(diff_runs_out_of_memory),      cmocka_unit_test(config_runs_out_of_memory),
        cmocka_unit_test(a_refusal_runs_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
