#include "injector/serve/routes.h"

#include <string.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"
#include "injector/serve/metrics.h"

#define PROFILES "/debug/pprof/"
#define USUAL_CPU_SPAN_S 30 /* as in Go's own server */

struct route {
    const char *path, *help;
    struct sw_reply (*answer)(struct sw_site *site, const struct sw_http_request *request,
                              const struct route *route);
    enum sw_served profile;
};

static struct sw_reply answer_metrics(struct sw_site *site, const struct sw_http_request *request,
                                      const struct route *route)
{
    (void)request, (void)route;
    sw_fleet_look(&site->fleet);
    return sw_metrics_reply(&site->fleet);
}

static struct sw_reply answer_targets(struct sw_site *site, const struct sw_http_request *request,
                                      const struct route *route)
{
    (void)route;
    sw_fleet_look(&site->fleet);
    return sw_targets_reply(&site->fleet, request->host);
}

static struct sw_reply refuse_to_choose(const struct sw_fleet *fleet, int pid)
{
    if (pid)
        return sw_refusal(SW_HTTP_NOT_FOUND, "process %d is not being watched, or not by this user", pid);
    if (!fleet->members.count)
        return sw_refusal(SW_HTTP_NOT_FOUND, "no process is being watched");
    return sw_refusal(SW_HTTP_BAD_REQUEST,
                      "%zu processes are being watched, so give ?pid=; /targets lists them",
                      fleet->members.count);
}

static struct sw_reply answer_profile(struct sw_site *site, const struct sw_http_request *request,
                                      const struct route *route)
{
    int usual_s = route->profile == SW_SERVED_CPU ? USUAL_CPU_SPAN_S : 0;
    int seconds = request->seconds ? sw_parse_digits(request->seconds) : usual_s;
    int pid = request->pid ? sw_parse_digits(request->pid) : 0;
    if (request->seconds && (seconds < 1 || seconds > SW_MAX_PROFILE_S))
        return sw_refusal(SW_HTTP_BAD_REQUEST, "seconds must be a whole number from 1 to %d",
                          SW_MAX_PROFILE_S);
    if (request->pid && pid < 1)
        return sw_refusal(SW_HTTP_BAD_REQUEST, "pid must be a process id");
    struct sw_fleet *fleet = &site->fleet;
    sw_fleet_look(fleet);
    const struct sw_member *member = pid                         ? sw_fleet_find(fleet, pid)
                                     : fleet->members.count == 1 ? fleet->members.items[0]
                                                                 : NULL;
    if (!member)
        return refuse_to_choose(fleet, pid);
    if (strcmp(request->method, "HEAD") == 0)
        return (struct sw_reply){.status = SW_HTTP_OK, .type = SW_TYPE_PROFILE};
    struct sw_profile_job job = {.ticket = request->ticket,
                                 .from_ns = (uint64_t)sw_now_ms() * SW_MILLISECOND_NS,
                                 .span_ns = (uint64_t)seconds * SW_SECOND_NS,
                                 .profile = route->profile};
    return sw_followers_submit(&site->followers, member, &job);
}

static const struct route routes[] = {
    {"/metrics", "counters, incidents and rule states, for Prometheus", .answer = answer_metrics},
    {"/targets", "the watched processes, for HTTP service discovery", .answer = answer_targets},
    {PROFILES "profile", "CPU time", answer_profile, SW_SERVED_CPU},
    {PROFILES "heap", "live memory", answer_profile, SW_SERVED_HEAP},
    {PROFILES "allocs", "live memory, and allocations if they are profiled", answer_profile,
     SW_SERVED_ALLOCS},
    {PROFILES "mutex", "waits for locks", answer_profile, SW_SERVED_MUTEX},
};

static struct sw_reply list_routes(enum sw_http_status status)
{
    struct sw_buffer body;
    FILE *out = sw_buffer_open(&body);
    fputs("selfwatch serves these. Profiles take ?pid= and ?seconds=.\n\n", out);
    for (size_t i = 0; i < SW_COUNT_OF(routes); i++)
        fprintf(out, "%-21s %s\n", routes[i].path, routes[i].help);
    return sw_reply_of(status, SW_TYPE_TEXT, &body);
}

static struct sw_reply check(const struct sw_guard *guard, const struct sw_http_request *request)
{
    if (request->has_long_target)
        return sw_refusal(SW_HTTP_TARGET_TOO_LONG, "the URL is too long");
    if (request->is_ambiguous || !request->host)
        return sw_refusal(SW_HTTP_BAD_REQUEST, "the request needs one Host, and may repeat no argument");
    if (!sw_guard_takes_host(guard, request->host, &request->called))
        return sw_refusal(SW_HTTP_FORBIDDEN, "that is not this server's name; --allow-host adds names");
    if (!sw_guard_takes_authorization(guard, request->authorization))
        return sw_refusal(SW_HTTP_UNAUTHORIZED, "the bearer token is missing or wrong");
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
        return sw_refusal(SW_HTTP_WRONG_METHOD, "only GET and HEAD are served");
    if (request->has_body)
        return sw_refusal(SW_HTTP_TOO_LARGE, "a request may have no body");
    return (struct sw_reply){0};
}

struct sw_reply sw_route(struct sw_site *site, const struct sw_http_request *request)
{
    struct sw_reply refusal = check(&site->guard, request);
    if (refusal.status)
        return refusal;
    for (const struct route *route = routes; route < routes + SW_COUNT_OF(routes); route++)
        if (strcmp(request->path, route->path) == 0)
            return route->answer(site, request, route);
    bool is_index = strcmp(request->path, "/") == 0 || strcmp(request->path, PROFILES) == 0;
    return list_routes(is_index ? SW_HTTP_OK : SW_HTTP_NOT_FOUND);
}
