#!/bin/bash
# Ten times a second the program loads two modules in turn, calls each and unloads it, so both live at the same
# address. One leaks ~6 MB/s; the other, laid out alike, frees what it takes.
# parse_bans, in bans.so, leaks. parse_motd is innocent. Neither is loaded when the heap is looked at.
# schedule: sleeps
# suite: slow
# EXPECT leak blames parse_bans
# EXPECT leak not-under parse_motd
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >module.c <<'SRC'
#include <stdlib.h>
#include <string.h>
void *volatile entry;
volatile int keeps = KEEPS;
__attribute__((noinline)) static void PARSE(void) { entry = memset(malloc(4000), 1, 4000); if (!keeps) free(entry); }
void configure(void) { for (int i = 0; i < 150; i++) PARSE(); }
SRC
cat >ircd.c <<'SRC'
#include <dlfcn.h>
#include <unistd.h>
__attribute__((noinline)) void run_module(const char *path) {
    void *module = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(module, "configure"))();
    dlclose(module);
}
int main(void) {
    const char *modules[] = {"./motd.so", "./bans.so"};
    for (volatile int turn = 0; turn < 360; turn++, usleep(50000)) run_module(modules[turn % 2]);
}
SRC
gcc -O2 -g -shared -fPIC -DPARSE=parse_bans -DKEEPS=1 -fno-zero-initialized-in-bss -o bans.so module.c &&
gcc -O2 -g -shared -fPIC -DPARSE=parse_motd -DKEEPS=0 -fno-zero-initialized-in-bss -o motd.so module.c &&
gcc -O2 -g -o ircd ircd.c || exit 99
watched 35 ./ircd
