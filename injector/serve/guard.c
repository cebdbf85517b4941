#include "injector/serve/guard.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/memory.h"

#define SCHEME "Bearer "
#define BLANKS " \t\r\n"
#define NAME_LETTERS "-.0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* False unless the text is one word of printable ASCII that fits. */
static bool copy_token(char token[SW_TOKEN_SIZE], const char *text)
{
    text += strspn(text, BLANKS);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (!length || length >= SW_TOKEN_SIZE || text[length + strspn(text + length, BLANKS)])
        return false;
    memset(token, 0, SW_TOKEN_SIZE);
    memcpy(token, text, length);
    return true;
}

/* The file may be a pipe. */
static bool read_text(const char *path, char *text, size_t size, struct sw_error *error)
{
    FILE *file = fopen(path, "re");
    if (file)
        setbuf(file, NULL);
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    bool read = file && !ferror(file);
    if (!read)
        sw_fail_errno(error, errno, "cannot read the token in %s", path);
    if (file)
        fclose(file);
    return read;
}

bool sw_guard_load_token(struct sw_guard *guard, const char *path, struct sw_error *error)
{
    char stored[2 * SW_TOKEN_SIZE], *text = path ? stored : getenv(SW_TOKEN_VARIABLE);
    if (!text)
        return true;
    if (path && !read_text(path, stored, sizeof stored, error))
        return false;
    bool usable = copy_token(guard->token, text);
    explicit_bzero(text, strlen(text));
    return usable || sw_fail(error, "%s must hold a token: one word of printable ASCII, of under %d bytes",
                             path ? path : SW_TOKEN_VARIABLE, SW_TOKEN_SIZE);
}

bool sw_guard_takes_authorization(const struct sw_guard *guard, const char *header)
{
    char offered[SW_TOKEN_SIZE];
    if (!guard->token[0])
        return true;
    if (!header || strncasecmp(header, SCHEME, strlen(SCHEME)) != 0 ||
        !copy_token(offered, header + strlen(SCHEME)))
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < SW_TOKEN_SIZE; i++)
        difference |= offered[i] ^ guard->token[i];
    return difference == 0;
}

static bool is_listed(const char *globs, const char *name)
{
    SW_AUTO_FREE char *list = sw_copy_text(globs);
    char *rest = NULL;
    bool found = false;
    for (char *glob = strtok_r(list, ", ", &rest); glob && !found; glob = strtok_r(NULL, ", ", &rest)) {
        char without_port[SW_HOST_NAME_SIZE];
        bool split = sw_address_split(glob, without_port, &(int){0});
        found = fnmatch(split ? without_port : glob, name, FNM_CASEFOLD) == 0;
    }
    return found;
}

static bool is_own_name(const char *name)
{
    char own[SW_HOST_NAME_SIZE] = "";
    return gethostname(own, sizeof own - 1) == 0 && strcasecmp(name, own) == 0;
}

/* A web page can have its own name resolve to our address, but it cannot change the name that it sends. */
bool sw_guard_takes_host(const struct sw_guard *guard, const char *header, const struct in6_addr *called)
{
    char name[SW_HOST_NAME_SIZE];
    struct in6_addr host;
    if (!sw_address_split(header, name, &(int){0}) || !*name)
        return false;
    if (sw_address_of_name(name, &host))
        return sw_address_is_loopback(&host) || IN6_ARE_ADDR_EQUAL(&host, called) ||
               IN6_ARE_ADDR_EQUAL(&host, &guard->listening) || is_listed(guard->hosts, name);
    if (name[strspn(name, NAME_LETTERS)])
        return false;
    return is_listed(guard->hosts, name) || (!sw_address_is_loopback(&guard->listening) && is_own_name(name));
}
