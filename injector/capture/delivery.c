#include "injector/capture/delivery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/json.h"
#include "analyzers/base/output.h"
#include "analyzers/base/text.h"
#include "analyzers/report/reporter.h"
#include "injector/privileges.h"
#include "injector/say.h"

#define WAIT_FOR_LAUNCHER_MS 1000
#define MAX_REPORT_TRIES 40
#define POLL_US 50000

/* The ring names the directory, and its owner must still be able to use what is written there. */
static bool act_as_owner(int directory)
{
    struct stat status;
    return fstat(directory, &status) == 0 && sw_become_owner(&status);
}

static bool print_text(int folder)
{
    int file = sw_file_open(folder, "report.txt");
    FILE *text = file < 0 ? NULL : fdopen(file, "r");
    if (!text)
        return false;
    SW_AUTO_FREE char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, text) > 0)
        sw_text_line(stdout, "%.*s", (int)strcspn(line, "\n"), line);
    fclose(text);
    fflush(stdout);
    return true;
}

static bool print_if_ours(int incidents, const char *name, uint64_t ticket)
{
    int folder = strstr(name, "-manual") && *name != '.' ? sw_folder_open(incidents, name) : -1;
    if (folder < 0)
        return false;
    json_t *report = sw_json_load(folder, "report.json");
    bool printed =
        json_integer_value(json_object_get(report, "request")) == (json_int_t)ticket && print_text(folder);
    json_decref(report);
    close(folder);
    return printed;
}

static bool print_report(int directory, const char *output, uint64_t ticket)
{
    int incidents = sw_folder_open(directory, "incidents");
    DIR *entries = incidents < 0 ? NULL : fdopendir(incidents);
    if (!entries)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(entries)) && !print_if_ours(incidents, entry->d_name, ticket))
        continue;
    bool printed = entry != NULL;
    if (printed)
        sw_say("the report and its flame graph are in %s/incidents/%s", output, entry->d_name);
    closedir(entries);
    return printed;
}

static void on_line(void *context, enum sw_line_kind kind, const char *line)
{
    (void)context;
    if (kind == SW_LINE_WARNING)
        sw_say_verbatim(line);
}

static bool build_and_print(int directory, const char *output, uint64_t ticket)
{
    struct sw_reporter *reporter = NULL;
    bool printed = false;
    if (sw_reporter_open(output, on_line, NULL, &reporter) != 0)
        return false;
    for (int try = 0; try < MAX_REPORT_TRIES && !printed; try++) {
        usleep(try ? POLL_US : 0);
        sw_reporter_update(reporter);
        printed = print_report(directory, output, ticket);
    }
    sw_reporter_close(reporter);
    return printed;
}

bool sw_deliver_report(const char *output, uint64_t ticket, struct sw_error *error)
{
    int directory = open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || !act_as_owner(directory))
        return sw_fail_errno(error, errno, "the capture is over, but %s cannot be read", output);
    int64_t deadline = sw_now_ms() + WAIT_FOR_LAUNCHER_MS;
    bool printed;
    while (!(printed = print_report(directory, output, ticket)) && sw_now_ms() < deadline)
        usleep(POLL_US);
    printed = printed || build_and_print(directory, output, ticket);
    if (!printed)
        sw_fail(error,
                "the capture is over, but has no report: it is suppressed, or could not be recorded; try "
                "`selfwatch report --no-suppress %s`",
                output);
    close(directory);
    return printed;
}
