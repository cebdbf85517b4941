#!/bin/bash
# make running four compilers at a time.
# programs: make gcc
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
for i in {1..24}; do
    c_functions 30 >"part$i.c"
done
cat >Makefile <<'END'
CFLAGS = -O2
all.a: $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
	$(AR) rcD $@ $^
END
watched bash -c 'again make -s -B -j 4'
cksum all.a
