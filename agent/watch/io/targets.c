#include "agent/watch/io/targets.h"

#include <netinet/tcp.h>
#include <string.h>

#include "agent/core/base/sort.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/process/proc.h"

#define MAX_SOCKETS 131072U
#define ADDRESS_SIZE 48
#define UNIX_CONNECTED 3 /* SS_CONNECTED */

struct socket {
    uint64_t inode;
    char text[119];
    uint8_t kind; /* enum sw_target_kind */
};

struct table {
    struct sw_vector *sockets;
    const char *protocol;
    bool is_tcp;
    uint8_t listening[65536 / 8]; /* a bit for each port; the kernel lists listeners first */
};

static const char *skip_fields(const char *text, int count)
{
    for (text += strspn(text, " "); count > 0; count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

static uint64_t field(const char *line, int index, unsigned base)
{
    line = skip_fields(line, index);
    return sw_take_number(&line, base);
}

static void format_ip6(const uint8_t bytes[16], char out[ADDRESS_SIZE])
{
    unsigned groups[8], gap = 0;
    for (size_t i = 0; i < 8; i++)
        groups[i] = (unsigned)bytes[2 * i] << 8 | bytes[2 * i + 1];
    while (gap < 8 && groups[gap])
        gap++;
    unsigned gap_end = gap;
    while (gap_end < 8 && !groups[gap_end])
        gap_end++;
    char *end = stpcpy(out, "[");
    for (unsigned i = 0; i < 8; i++) {
        if (i == gap)
            end = stpcpy(end, "::");
        if (i < gap || i >= gap_end) {
            sw_put_text(end, 6, "%s%x", i && i != gap_end ? ":" : "", groups[i]);
            end += strlen(end);
        }
    }
    memcpy(end, "]", 2);
}

/* The kernel writes an address as one or four words in hexadecimal. Returns the port that follows. */
static unsigned read_address(const char *text, char out[ADDRESS_SIZE])
{
    uint32_t words[4] = {0};
    size_t count = SW_MIN(strcspn(text, ": ") / 8, 4U);
    for (size_t i = 0; i < count; i++, text += 8) {
        char digits[9] = "";
        memcpy(digits, text, 8);
        words[i] = (uint32_t)field(digits, 0, 16);
    }
    const uint8_t *bytes = (const uint8_t *)words;
    bool mapped = !memcmp(bytes, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
    const uint8_t *ip4 = mapped ? bytes + 12 : bytes;
    if (count == 4 && !mapped)
        format_ip6(bytes, out);
    else
        sw_put_text(out, ADDRESS_SIZE, "%u.%u.%u.%u", ip4[0], ip4[1], ip4[2], ip4[3]);
    return *text == ':' ? (uint16_t)field(text + 1, 0, 16) : 0;
}

static struct socket *add_socket(struct sw_vector *sockets, uint64_t inode)
{
    bool wanted = inode && SW_VECTOR_COUNT(sockets, struct socket) < MAX_SOCKETS;
    struct socket *socket = wanted ? SW_VECTOR_ADD(sockets, struct socket) : NULL;
    if (socket)
        socket->inode = inode;
    return socket;
}

static bool take_ip_socket(char *line, void *context)
{
    struct table *table = context;
    struct socket *socket = add_socket(table->sockets, field(line, 9, 10));
    if (!socket)
        return true;
    char local[ADDRESS_SIZE], peer[ADDRESS_SIZE];
    unsigned port = read_address(skip_fields(line, 1), local);
    unsigned peer_port = read_address(skip_fields(line, 2), peer);
    uint64_t state = table->is_tcp ? field(line, 3, 16) : 0;
    const char *remark = state == TCP_CLOSE_WAIT ? ", closed by the peer" : "";
    if (state == TCP_LISTEN)
        table->listening[port / 8] |= (uint8_t)(1U << port % 8);
    bool accepted = table->is_tcp && table->listening[port / 8] >> port % 8 & 1;
    if (peer_port)
        socket->kind = state == TCP_CLOSE_WAIT ? SW_TARGET_ABANDONED
                       : accepted              ? SW_TARGET_ACCEPTED
                                               : SW_TARGET_OUTGOING;
    if (!peer_port)
        sw_put_text(socket->text, sizeof socket->text, "%s %s %s:%u", table->protocol,
                    state == TCP_LISTEN ? "listening on" : "bound to", local, port);
    else if (accepted)
        sw_put_text(socket->text, sizeof socket->text, "TCP from %s on port %u%s", peer, port, remark);
    else
        sw_put_text(socket->text, sizeof socket->text, "%s to %s:%u%s", table->protocol, peer, peer_port,
                    remark);
    return true;
}

static bool take_unix_socket(char *line, void *sockets)
{
    struct socket *socket = add_socket(sockets, field(line, 6, 10));
    const char *path = skip_fields(line, 7);
    if (!socket)
        return true;
    sw_put_text(socket->text, sizeof socket->text, "Unix socket%s%s", *path ? " " : "", path);
    if (field(line, 5, 16) == UNIX_CONNECTED)
        socket->kind = *path ? SW_TARGET_ACCEPTED : SW_TARGET_OUTGOING;
    return true;
}

static bool by_inode(const void *a, const void *b)
{
    return ((const struct socket *)a)->inode < ((const struct socket *)b)->inode;
}

static void read_sockets(struct sw_vector *sockets)
{
    static const char *const files[] = {"net/tcp", "net/tcp6", "net/udp", "net/udp6", "net/unix"};
    struct table table = {.sockets = sockets};
    char room[4096], path[64];
    for (size_t i = 0; i < SW_COUNT_OF(files); i++) {
        table.is_tcp = strstr(files[i], "tcp");
        table.protocol = table.is_tcp ? "TCP" : "UDP";
        /* Through the watcher's own thread, as the main one may have ended. */
        sw_put_text(path, sizeof path, "task/%d/%s", sw_agent.watcher_tid, files[i]);
        if (strstr(files[i], "unix"))
            sw_read_lines(sw_proc_directory, path, room, sizeof room, take_unix_socket, sockets);
        else
            sw_read_lines(sw_proc_directory, path, room, sizeof room, take_ip_socket, &table);
    }
    sw_sort_in_place(sockets->bytes, SW_VECTOR_COUNT(sockets, struct socket), sizeof(struct socket),
                     by_inode);
}

static const struct socket *find_socket(struct sw_targets *targets, uint64_t inode)
{
    static const struct socket unknown = {.text = "socket with no known peer"};
    if (!targets->sockets_read)
        read_sockets(&targets->sockets);
    targets->sockets_read = true;
    const struct socket *sockets = SW_VECTOR_ITEMS(&targets->sockets, struct socket);
    for (size_t low = 0, high = SW_VECTOR_COUNT(&targets->sockets, struct socket); low < high;) {
        size_t middle = (low + high) / 2;
        if (sockets[middle].inode == inode)
            return &sockets[middle];
        if (sockets[middle].inode < inode)
            low = middle + 1;
        else
            high = middle;
    }
    return &unknown;
}

static const char *describe_link(struct sw_targets *targets, char *link)
{
    if (!strncmp(link, "socket:[", strlen("socket:[")))
        return find_socket(targets, sw_number_after(link, "[", 0))->text;
    if (!strncmp(link, "pipe:[", strlen("pipe:[")))
        return "pipe";
    if (strncmp(link, "anon_inode:", strlen("anon_inode:")) != 0)
        return link;
    link[strcspn(link, "]")] = '\0';
    link += strlen("anon_inode:");
    return link + (*link == '[');
}

bool sw_target_describe(struct sw_targets *targets, int fd, char *out, size_t size)
{
    char name[16], link[PATH_MAX] = "";
    sw_put_text(name, sizeof name, "%d", fd);
    if (SW_SYSCALL(readlinkat, targets->directory, name, link, sizeof link - 1) <= 0)
        return false;
    const char *text = describe_link(targets, link);
    if (!sw_put_text(out, size, "%s", text))
        sw_put_text(out, size, "...%s", text + strlen(text) - (size - sizeof "..."));
    return true;
}

enum sw_target_kind sw_target_kind(struct sw_targets *targets, int fd)
{
    char name[16], link[48] = "";
    sw_put_text(name, sizeof name, "%d", fd);
    SW_SYSCALL(readlinkat, targets->directory, name, link, sizeof link - 1);
    if (!strncmp(link, "socket:[", strlen("socket:[")))
        return (enum sw_target_kind)find_socket(targets, sw_number_after(link, "[", 0))->kind;
    return strcmp(link, "anon_inode:[eventpoll]") == 0 ? SW_TARGET_EPOLL : SW_TARGET_OTHER;
}

bool sw_targets_open(struct sw_targets *targets)
{
    *targets = (struct sw_targets){.directory = sw_proc_open_descriptors()};
    return targets->directory >= 0;
}

void sw_targets_close(struct sw_targets *targets)
{
    SW_SYSCALL(close, targets->directory);
    sw_vector_free(&targets->sockets);
}
