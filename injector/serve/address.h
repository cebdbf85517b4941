/* The addresses that `serve` listens on and is called by. Context: tool. */
#pragma once
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct sw_address {
    struct in6_addr host; /* an IPv4 address is mapped into this */
    uint16_t port;
};

/* Splits NAME, NAME:PORT, [NAME] or [NAME]:PORT. The port is -1 if there is none. */
#define SW_HOST_NAME_SIZE 256
bool sw_address_split(const char *text, char name[SW_HOST_NAME_SIZE], int *port);
/* A number of either family, or "localhost". No name is looked up. */
bool sw_address_of_name(const char *name, struct in6_addr *host);
/* HOST:PORT; or :PORT for every IPv4 interface; or PORT for loopback. */
bool sw_address_parse(const char *text, struct sw_address *address);

bool sw_address_is_loopback(const struct in6_addr *host);
/* Our own end of a socket. */
bool sw_address_of_socket(int socket, struct sw_address *address);
/* "127.0.0.1:9470" or "[::1]:9470", for the caller to free. */
char *sw_address_text(const struct sw_address *address);

/* Returns the socket or -errno, and fills in a port of 0. */
int sw_address_listen(struct sw_address *address);

/* Nothing but decimal digits. Returns -1 otherwise, and INT_MAX for any number that is larger. */
int sw_parse_digits(const char *text);
