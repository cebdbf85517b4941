#include "injector/serve/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyzers/base/memory.h"

#define IPV4_PART 3 /* the word of a mapped address that holds it */

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

int sw_parse_digits(const char *text)
{
    if (!*text || text[strspn(text, "0123456789")])
        return -1;
    unsigned long long number = strtoull(text, NULL, 10);
    return (int)MIN(number, INT_MAX);
}

bool sw_address_split(const char *text, char name[SW_HOST_NAME_SIZE], int *port)
{
    bool bracketed = *text == '[';
    const char *start = text + bracketed, *end = strchrnul(start, bracketed ? ']' : ':');
    if ((bracketed && !*end) || end - start >= SW_HOST_NAME_SIZE)
        return false;
    *(char *)mempcpy(name, start, (size_t)(end - start)) = '\0';
    end += bracketed;
    *port = *end == ':' ? sw_parse_digits(end + 1) : -1;
    return !*end || (*port >= 0 && *port <= UINT16_MAX);
}

static struct in6_addr mapped(struct in_addr v4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), v4.s_addr}};
}

bool sw_address_of_name(const char *name, struct in6_addr *host)
{
    struct in_addr v4 = {htonl(INADDR_LOOPBACK)};
    if (strcasecmp(name, "localhost") != 0 && inet_pton(AF_INET, name, &v4) != 1)
        return inet_pton(AF_INET6, name, host) == 1;
    *host = mapped(v4);
    return true;
}

bool sw_address_parse(const char *text, struct sw_address *address)
{
    char name[SW_HOST_NAME_SIZE] = "localhost";
    int port = sw_parse_digits(text);
    if (port < 0 && !sw_address_split(text, name, &port))
        return false;
    address->port = (uint16_t)port;
    return port >= 0 && port <= UINT16_MAX && sw_address_of_name(*name ? name : "0.0.0.0", &address->host);
}

bool sw_address_is_loopback(const struct in6_addr *host)
{
    return IN6_IS_ADDR_V4MAPPED(host)
               ? ntohl(host->s6_addr32[IPV4_PART]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(host);
}

bool sw_address_of_socket(int socket, struct sw_address *address)
{
    union socket_address own = {.v6 = {0}};
    if (getsockname(socket, &own.any, &(socklen_t){sizeof own}) != 0)
        return false;
    *address = own.any.sa_family == AF_INET
                   ? (struct sw_address){mapped(own.v4.sin_addr), ntohs(own.v4.sin_port)}
                   : (struct sw_address){own.v6.sin6_addr, ntohs(own.v6.sin6_port)};
    return true;
}

char *sw_address_text(const struct sw_address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&address->host))
        return sw_format("%s:%u", inet_ntop(AF_INET, &address->host.s6_addr32[IPV4_PART], host, sizeof host),
                         address->port);
    return sw_format("[%s]:%u", inet_ntop(AF_INET6, &address->host, host, sizeof host), address->port);
}

int sw_address_listen(struct sw_address *address)
{
    union socket_address own = {
        .v6 = {.sin6_family = AF_INET6, .sin6_port = htons(address->port), .sin6_addr = address->host}};
    if (IN6_IS_ADDR_V4MAPPED(&address->host))
        own.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                      .sin_port = htons(address->port),
                                      .sin_addr = {address->host.s6_addr32[IPV4_PART]}};
    int listener = socket(own.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -errno;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (own.any.sa_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, &own.any, sizeof own) == 0 && listen(listener, SOMAXCONN) == 0 &&
        sw_address_of_socket(listener, address))
        return listener;
    int error = errno;
    close(listener);
    return -error;
}
