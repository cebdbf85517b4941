/* A server that notices its own overload, and turns work away until it has recovered.
 *
 *     selfwatch -c examples/overload/selfwatch.ini build/examples/overload [PORT [MILLISECONDS]]
 *
 * Each connection to 127.0.0.1 is a request that costs so many milliseconds. The answer is "done" or "busy".
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <selfwatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROOM 512
#define ROOM_WHILE_SHEDDING 4
#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

struct request {
    int client;
    selfwatch_span span;
};

static uint64_t cost_ns;

/* The lock guards all that follows it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static struct request queue[ROOM];
static int first, length;
static bool backlog, stalled, shedding;
static uint64_t last_refusal_ns;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* This runs on a thread of its own, so it may lock and print. `active` turns true as soon as a rule trips. */
static void on_incident(const selfwatch_incident *incident, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    if (strcmp(incident->name, "backlog") == 0) /* the rule in selfwatch.ini */
        backlog = incident->active;
    if (strcmp(incident->name, "worker") == 0) /* the heartbeat */
        stalled = incident->active;
    if ((backlog || stalled) && !shedding) {
        shedding = true;
        printf("shedding: %s \"%s\", with %d requests waiting\n", incident->kind, incident->name, length);
    }
    pthread_mutex_unlock(&lock);
}

/* Shedding empties the queue and so ends the incident. The load is over only when nobody is turned away. */
static void consider_recovery(void)
{
    if (shedding && !backlog && !stalled && now_ns() - last_refusal_ns > SECOND) {
        selfwatch_reading refused;
        selfwatch_read("refused", &refused);
        printf("recovered, having refused %.0f requests so far\n", refused.value);
        shedding = false;
    }
}

static bool admit(int client)
{
    pthread_mutex_lock(&lock);
    consider_recovery();
    bool fits = length < (shedding ? ROOM_WHILE_SHEDDING : ROOM);
    if (fits) {
        queue[(first + length++) % ROOM] = (struct request){client, selfwatch_span_begin("request")};
        selfwatch_gauge_set("queue_length", length);
        pthread_cond_signal(&arrived);
    } else {
        selfwatch_counter_add("refused", 1);
        last_refusal_ns = now_ns();
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

static struct request await_request(void)
{
    pthread_mutex_lock(&lock);
    while (!length)
        pthread_cond_wait(&arrived, &lock);
    struct request request = queue[first];
    first = (first + 1) % ROOM;
    selfwatch_gauge_set("queue_length", --length);
    pthread_mutex_unlock(&lock);
    return request;
}

static void answer(int client, const char *text)
{
    send(client, text, strlen(text), MSG_NOSIGNAL);
    close(client);
}

static __attribute__((noinline)) void render_page(void)
{
    for (uint64_t end = now_ns() + cost_ns; now_ns() < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static void *work(void *unused)
{
    selfwatch_heartbeat heartbeat = selfwatch_heartbeat_create("worker", SECOND);
    for (;;) {
        struct request request = await_request();
        selfwatch_heartbeat_beat(heartbeat);
        render_page();
        answer(request.client, "done\n");
        selfwatch_span_end(request.span);
        selfwatch_heartbeat_stop(heartbeat); /* having nothing to do is no stall */
    }
    return unused;
}

static int listen_on(int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, ROOM) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        perror("cannot listen");
        exit(1);
    }
    printf("listening on port %d\n", ntohs(address.sin_port));
    return listener;
}

int main(int count, char **arguments)
{
    setlinebuf(stdout);
    cost_ns = (count > 2 ? strtoull(arguments[2], NULL, 10) : 20) * MILLISECOND;
    if (!selfwatch_callback_add(on_incident, NULL))
        puts("not watched, so only a full queue turns requests away");
    int listener = listen_on(count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0);
    pthread_t worker;
    if (pthread_create(&worker, NULL, work, NULL) != 0)
        return 1;
    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (client >= 0 && !admit(client))
            answer(client, "busy\n");
    }
}
