#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/settings/labels.h"
#include "injector/commands.h"
#include "injector/launch/process.h"
#include "injector/say.h"
#include "injector/serve/http_library.h"
#include "injector/serve/server.h"

#define USUAL_ADDRESS "127.0.0.1:9470"
#define MIN_DESCRIPTORS 1024U

enum { LISTEN, LABELS, TOKEN_FILE, ALLOW_HOST };
static const struct sw_flag flags[] = {
    [LISTEN] = {"--listen", 0, "ADDRESS", "where to listen; port 0 picks a free one [" USUAL_ADDRESS "]"},
    [LABELS] = {"--labels", 0, "LABELS", "labels for every series, such as env=prod,zone=a"},
    [TOKEN_FILE] = {"--token-file", 0, "FILE",
                    "holds the bearer token that requests need; or set " SW_TOKEN_VARIABLE},
    [ALLOW_HOST] = {"--allow-host", 0, "NAMES",
                    "more names that clients call this server by; * matches any text"},
    {0},
};

static bool check_labels(const char *labels, struct sw_error *error)
{
    struct sw_label culprit;
    const char *fault = sw_labels_fault(labels, &culprit);
    return !fault || sw_fail(error, "--labels: \"%.*s\" %s", (int)culprit.name_length, culprit.name, fault);
}

/* Each ring, connection and follower takes a descriptor. */
static bool allow_descriptors(struct sw_error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_cur >= MIN_DESCRIPTORS && setrlimit(RLIMIT_NOFILE, &limit) == 0)
        return true;
    return sw_fail(error, "serve needs a limit of at least %u open files", MIN_DESCRIPTORS);
}

static const char *flag_or(const struct sw_arguments *arguments, unsigned flag, const char *usual)
{
    return arguments->flags[flag] ? arguments->flags[flag] : usual;
}

static int serve(const struct sw_arguments *arguments)
{
    static struct sw_site site;
    const char *wanted = flag_or(arguments, LISTEN, USUAL_ADDRESS);
    struct sw_address address;
    struct sw_error error;
    if (!sw_address_parse(wanted, &address))
        return sw_refuse(
            "--listen %s: give a numeric address and a port, such as " USUAL_ADDRESS " or [::1]:0", wanted);
    site.fleet.labels = flag_or(arguments, LABELS, "");
    site.guard.hosts = flag_or(arguments, ALLOW_HOST, "");
    site.guard.listening = address.host;
    sw_fill_closed_streams();
    if (!check_labels(site.fleet.labels, &error) ||
        !sw_guard_load_token(&site.guard, arguments->flags[TOKEN_FILE], &error))
        return sw_refuse_error(&error);
    if (!site.guard.token[0] && !sw_address_is_loopback(&address.host))
        return sw_refuse("%s is beyond loopback, which needs a bearer token: give --token-file FILE, or "
                         "set " SW_TOKEN_VARIABLE,
                         wanted);
    if (!allow_descriptors(&error) || !sw_http_library_load(&error))
        return sw_refuse_error(&error);
    int listener = sw_address_listen(&address);
    if (listener < 0)
        return sw_refuse("cannot listen on %s: %s", wanted, strerror(-listener));
    return sw_serve(&site, listener, &address);
}

const struct sw_command sw_command_serve = {
    .name = "serve",
    .operands = "",
    .help = "Serve the watched processes' metrics to Prometheus, and their profiles as pprof",
    .flags = flags,
    .run = serve,
};
