/* memcached_load PORT MILLISECONDS: keeps one request under way on each of 32 loopback connections, a set to
 * nine gets. Prints requests a second and the 99th percentile in microseconds. */
#include <arpa/inet.h>
#include <poll.h>

#include "tests/bench/bench.h"

#define CONNECTIONS 32
#define MAX_US 100000

static struct pollfd sockets[CONNECTIONS];
static uint64_t sent_ns[CONNECTIONS], took_us[MAX_US + 1], answers;

static void ask(int connection)
{
    static unsigned requests;
    char text[200];
    unsigned key = ++requests / 10 % 1000;
    int length = requests % 10 ? snprintf(text, sizeof text, "get k%u\r\n", key)
                               : snprintf(text, sizeof text, "set k%u 0 0 100\r\n%0100u\r\n", key, key);
    sent_ns[connection] = clock_ns(CLOCK_MONOTONIC);
    require(write(sockets[connection].fd, text, length) == length, "write");
}

/* An answer is one small write, so on loopback it arrives whole. */
static void take_answer(int connection)
{
    char text[400] = {0};
    require(read(sockets[connection].fd, text, sizeof text - 1) > 0, "read");
    require(strstr(text, "END\r\n") || strstr(text, "STORED\r\n"), text);
    uint64_t took = (clock_ns(CLOCK_MONOTONIC) - sent_ns[connection]) / 1000;
    took_us[took < MAX_US ? took : MAX_US]++;
    answers++;
}

static int percentile_99(void)
{
    int us = 0;
    for (uint64_t seen = took_us[0]; seen * 100 < answers * 99;)
        seen += took_us[++us];
    return us;
}

int main(int argc, char **argv)
{
    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons(number_argument(argc, argv, 1)),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    for (int i = 0; i < CONNECTIONS; i++) {
        sockets[i] = (struct pollfd){.fd = socket(AF_INET, SOCK_STREAM, 0), .events = POLLIN};
        require(connect(sockets[i].fd, (struct sockaddr *)&server, sizeof server) == 0, "connect");
    }
    uint64_t start = clock_ns(CLOCK_MONOTONIC), end = start + number_argument(argc, argv, 2) * 1000000;
    for (int i = 0; i < CONNECTIONS; i++)
        ask(i);
    while (clock_ns(CLOCK_MONOTONIC) < end) {
        require(poll(sockets, CONNECTIONS, 5000) > 0, "poll");
        for (int i = 0; i < CONNECTIONS; i++)
            if (sockets[i].revents) {
                take_answer(i);
                ask(i);
            }
    }
    printf("%f %d\n", (double)answers * 1e9 / (double)(clock_ns(CLOCK_MONOTONIC) - start), percentile_99());
}
