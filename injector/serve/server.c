#include "injector/serve/server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/say.h"
#include "injector/serve/http_library.h"

#define MAX_CALLS 512U
#define SPARE_CALLS 32U /* below this many free places, a new call ousts the slowest asker */
#define MEMORY_OF_A_CALL (16U << 10)
#define MAX_TARGET_LENGTH 2048U
#define ASKING_MS 3000
#define TAKING_MS 30000
#define MAX_UNSENT (256U << 20)

enum stage { FREE, ASKING, WAITING, TAKING, CUT_OFF };

/* A connection, which carries one request. The library's own timeout starts again with each byte. */
struct call {
    enum stage stage;
    struct MHD_Connection *connection;
    int socket;
    uint64_t ticket;
    int64_t deadline_ms;
    bool has_long_target, has_nul;
    struct sw_reply reply; /* until the library takes it */
    size_t unsent;
};

struct server {
    struct sw_site *site;
    struct MHD_Daemon *daemon;
    struct call calls[MAX_CALLS];
    uint64_t last_ticket;
    size_t unsent;
};

#define EACH_CALL(call, server) \
    for (struct call * (call) = (server)->calls; (call) < (server)->calls + MAX_CALLS; (call)++)

/* The library then finds the connection closed. */
static void cut_off(struct call *call)
{
    shutdown(call->socket, SHUT_RDWR);
    call->stage = CUT_OFF;
}

static struct call *open_call(struct server *server, struct MHD_Connection *connection)
{
    struct call *place = NULL, *slowest = NULL;
    unsigned room = 0;
    EACH_CALL(call, server)
    {
        room += call->stage == FREE;
        if (call->stage == FREE)
            place = call;
        else if (call->stage == ASKING && (!slowest || call->ticket < slowest->ticket))
            slowest = call;
    }
    if (room < SPARE_CALLS && slowest)
        cut_off(slowest);
    if (place)
        *place = (struct call){
            .stage = ASKING,
            .connection = connection,
            .socket = sw_mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
            .ticket = ++server->last_ticket,
            .deadline_ms = sw_now_ms() + ASKING_MS};
    return place;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = context;
    struct call *call = *own;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *own = open_call(server, connection);
    } else if (call) {
        server->unsent -= call->unsent;
        free(call->reply.body);
        *call = (struct call){0};
    }
}

/* Sees the target before it is decoded. What it returns is passed to on_request. */
static void *on_target(void *context, const char *target, struct MHD_Connection *connection)
{
    (void)context;
    struct call *call =
        sw_mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (call && target) {
        call->has_long_target = strlen(target) > MAX_TARGET_LENGTH;
        call->has_nul = strstr(target, "%00") != NULL;
    }
    return call;
}

/* Some scrapers repeat `seconds`, with the same value. */
static void take_once(struct sw_http_request *request, const char **field, const char *value)
{
    request->is_ambiguous |= *field && strcmp(*field, value) != 0;
    *field = value;
}

static enum MHD_Result take_value(void *context, enum MHD_ValueKind kind, const char *key, const char *value)
{
    struct sw_http_request *request = context;
    value = value ? value : "";
    if (kind == MHD_GET_ARGUMENT_KIND) {
        if (strcmp(key, "pid") == 0)
            take_once(request, &request->pid, value);
        else if (strcmp(key, "seconds") == 0)
            take_once(request, &request->seconds, value);
    } else if (strcasecmp(key, MHD_HTTP_HEADER_HOST) == 0) {
        take_once(request, &request->host, value);
    } else if (strcasecmp(key, MHD_HTTP_HEADER_AUTHORIZATION) == 0) {
        take_once(request, &request->authorization, value);
    } else if (strcasecmp(key, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0) {
        request->has_body |= strcmp(value, "0") != 0;
    } else {
        request->has_body |= strcasecmp(key, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0;
    }
    return MHD_YES;
}

static void set_reply(struct server *server, struct call *call, struct sw_reply reply)
{
    if (server->unsent + reply.size > MAX_UNSENT) {
        free(reply.body);
        reply = sw_refusal(SW_HTTP_UNAVAILABLE, "too many replies are on their way; ask again later");
    }
    server->unsent += call->unsent = reply.size;
    call->reply = reply;
    call->stage = TAKING;
    call->deadline_ms = sw_now_ms() + TAKING_MS;
}

static enum MHD_Result send_reply(struct call *call)
{
    struct sw_reply reply = call->reply;
    struct MHD_Response *response =
        reply.status ? sw_mhd.create_response_from_buffer(reply.size, reply.body, MHD_RESPMEM_MUST_FREE)
                     : NULL;
    if (!response)
        return MHD_NO;
    call->reply = (struct sw_reply){0};
    sw_mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    sw_mhd.add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    sw_mhd.add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    sw_mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (reply.status != SW_HTTP_OK) /* with this, go tool pprof shows the sentence */
        sw_mhd.add_response_header(response, "X-Go-Pprof", "1");
    if (reply.status == SW_HTTP_UNAUTHORIZED)
        sw_mhd.add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (reply.status == SW_HTTP_WRONG_METHOD)
        sw_mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result queued = sw_mhd.queue_response(call->connection, reply.status, response);
    sw_mhd.destroy_response(response);
    return queued;
}

/* Called when the headers have come, so no body is ever read; and again when a waiting call resumes. */
static enum MHD_Result
on_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
           const char *version, const char *body,
           size_t *body_size, // NOLINT(readability-non-const-parameter): the library's type
           void **own)
{
    (void)version, (void)body, (void)body_size;
    struct server *server = context;
    struct call *call = *own;
    struct sw_address called;
    if (!call || !sw_address_of_socket(call->socket, &called))
        return MHD_NO;
    if (call->stage != ASKING)
        return send_reply(call);
    struct sw_http_request request = {.ticket = call->ticket,
                                      .method = method,
                                      .path = path,
                                      .has_long_target = call->has_long_target,
                                      .is_ambiguous = call->has_nul,
                                      .called = called.host};
    sw_mhd.get_connection_values(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, take_value, &request);
    struct sw_reply reply = sw_route(server->site, &request);
    if (reply.status) {
        set_reply(server, call, reply);
        return send_reply(call);
    }
    call->stage = WAITING;
    sw_mhd.suspend_connection(connection);
    return MHD_YES;
}

static void deliver(void *context, uint64_t ticket, struct sw_reply reply)
{
    struct server *server = context;
    EACH_CALL(call, server)
    if (call->stage == WAITING && call->ticket == ticket) {
        set_reply(server, call, reply);
        sw_mhd.resume_connection(call->connection);
        return;
    }
    free(reply.body);
}

static void forget_token(void *context)
{
    struct sw_guard *guard = &((struct server *)context)->site->guard;
    explicit_bzero(guard->token, sizeof guard->token);
}

/* The library does not listen to a suspended connection, so it would not see its client go. */
static void review_calls(struct server *server, const struct pollfd ready[MAX_CALLS], int64_t now_ms)
{
    EACH_CALL(call, server)
    {
        if (call->stage == WAITING && ready[call - server->calls].revents) {
            cut_off(call);
            sw_followers_withdraw(&server->site->followers, call->ticket);
            sw_mhd.resume_connection(call->connection);
        } else if ((call->stage == ASKING || call->stage == TAKING) && now_ms > call->deadline_ms) {
            cut_off(call);
        }
    }
}

static int wait_ms(const struct server *server, int64_t next_look_ms)
{
    MHD_UNSIGNED_LONG_LONG wanted_ms = SW_FLEET_LOOK_MS;
    sw_mhd.get_timeout(server->daemon, &wanted_ms);
    return (int)MIN((int64_t)MIN(wanted_ms, SW_FLEET_LOOK_MS), MAX(next_look_ms - sw_now_ms(), 0));
}

static void run(struct server *server, int signals)
{
    enum { SIGNALS, LIBRARY, CALLS, FOLLOWERS = CALLS + MAX_CALLS, ALL = FOLLOWERS + SW_MAX_FOLLOWERS };
    struct sw_site *site = server->site;
    struct pollfd ready[ALL] = {
        [SIGNALS] = {.fd = signals, .events = POLLIN},
        [LIBRARY] = {.fd = sw_mhd.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                     .events = POLLIN}};
    for (int64_t next_look_ms = 0; !ready[SIGNALS].revents;) {
        for (size_t i = 0; i < MAX_CALLS; i++)
            ready[CALLS + i] = (struct pollfd){
                .fd = server->calls[i].stage == WAITING ? server->calls[i].socket : -1, .events = POLLRDHUP};
        sw_followers_describe(&site->followers, ready + FOLLOWERS);
        poll(ready, ALL, wait_ms(server, next_look_ms));
        int64_t now_ms = sw_now_ms();
        sw_followers_work(&site->followers, ready + FOLLOWERS);
        review_calls(server, ready + CALLS, now_ms);
        sw_mhd.run(server->daemon);
        if (now_ms < next_look_ms)
            continue;
        sw_fleet_look(&site->fleet);
        sw_followers_prune(&site->followers, &site->fleet);
        next_look_ms = sw_now_ms() + SW_FLEET_LOOK_MS;
    }
}

/* A shell starts a background job with SIGINT ignored, but a signal that is blocked arrives all the same. */
static int catch_signals(void)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* a follower's pid must stay its own until it is reaped */
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

static struct MHD_Daemon *start_daemon(struct server *server, int listener)
{
    // clang-format off
    return sw_mhd.start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
                               MHD_OPTION_LISTEN_SOCKET, listener,
                               MHD_OPTION_CONNECTION_LIMIT, MAX_CALLS,
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MEMORY_OF_A_CALL,
                               MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                               MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,
                               MHD_OPTION_STRICT_FOR_CLIENT, 1,
                               MHD_OPTION_END);
    // clang-format on
}

int sw_serve(struct sw_site *site, int listener, const struct sw_address *address)
{
    static struct server server;
    server.site = site;
    site->followers = (struct sw_followers){.deliver = deliver, .in_child = forget_token, .context = &server};
    int signals = catch_signals();
    if (signals < 0 || !(server.daemon = start_daemon(&server, listener)))
        return sw_refuse("cannot start the HTTP server: %s", strerror(errno));
    sw_fleet_look(&site->fleet);
    SW_AUTO_FREE char *text = sw_address_text(address);
    sw_say("serving on http://%s/metrics", text);
    run(&server, signals);
    /* That answers every waiting call, and the library cannot stop while one is suspended. */
    sw_followers_end(&site->followers);
    sw_mhd.run(server.daemon);
    sw_followers_end(&site->followers);
    sw_mhd.stop_daemon(server.daemon);
    sw_fleet_free(&site->fleet);
    return 0;
}
