#include "injector/launch/recording_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/abi/recording.h"
#include "injector/launch/output.h"
#include "injector/launch/process.h"

#define MAX_SAME_NAMES 10000U
#define MAX_CALLERS 16U
#define RETRY_MS 100

int sw_recording_socket_listen(const char *run_id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, SW_SOCKET_PREFIX "%s", run_id);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0 ||
        (bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0))
        return listener;
    close(listener);
    return -1;
}

static int create_recording(int folder, struct sw_recording_request *request)
{
    request->program[sizeof request->program - 1] = '\0';
    struct sw_file_word program = sw_file_word(request->program);
    for (unsigned number = 1; number < MAX_SAME_NAMES; number++) {
        char name[128], suffix[16] = "";
        if (number > 1)
            snprintf(suffix, sizeof suffix, "-%u", number);
        snprintf(name, sizeof name, "%s-%u%s" SW_RECORDING_SUFFIX, program.text, request->pid, suffix);
        int recording = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (recording >= 0 || errno != EEXIST)
            return recording;
    }
    return -1;
}

static void send_descriptor(int caller, int descriptor)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof descriptor)];
    } control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof descriptor);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), &descriptor, sizeof descriptor);
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){1}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    sendmsg(caller, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Takes the same time wherever the first difference lies. */
static bool same_secret(const char *one, const char *other)
{
    int difference = 0;
    for (int i = 0; i < SW_RUN_ID_DIGITS; i++)
        difference |= one[i] ^ other[i];
    return difference == 0;
}

static void answer(const struct sw_recording_server *server, int caller)
{
    struct sw_recording_request request;
    if (recv(caller, &request, sizeof request, MSG_DONTWAIT) != sizeof request ||
        !same_secret(request.secret, server->secret))
        return;
    int recording = create_recording(server->folder, &request);
    if (recording < 0)
        return;
    send_descriptor(caller, recording);
    close(recording);
}

/* Anyone can connect, so a caller that says nothing holds up no other, and in time loses its place. */
static void *serve(void *context)
{
    const struct sw_recording_server *server = context;
    struct pollfd waits[MAX_CALLERS + 1];
    for (unsigned i = 0; i <= MAX_CALLERS; i++)
        waits[i] = (struct pollfd){.fd = i == MAX_CALLERS ? server->listener : -1, .events = POLLIN};
    for (unsigned accepted = 0; poll(waits, MAX_CALLERS + 1, -1) >= 0 || errno == EINTR;) {
        for (unsigned i = 0; i < MAX_CALLERS; i++)
            if (waits[i].fd >= 0 && waits[i].revents) {
                answer(server, waits[i].fd);
                close(waits[i].fd);
                waits[i].fd = -1;
            }
        if (!waits[MAX_CALLERS].revents)
            continue;
        struct pollfd *place = &waits[accepted++ % MAX_CALLERS];
        if (place->fd >= 0)
            close(place->fd);
        if ((place->fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) < 0)
            poll(NULL, 0, RETRY_MS);
    }
    return NULL;
}

void sw_recording_socket_serve(struct sw_recording_server *server)
{
    pthread_t thread;
    if (server->listener >= 0 && !sw_start_thread(&thread, serve, server))
        close(server->listener); /* callers are then refused, and do not wait */
}
