#!/bin/sh
# C++ on eight threads: strings and maps, passed through a locked queue and freed by another thread.
exec "$@" "$BENCH_PROGRAMS/pipeline"
