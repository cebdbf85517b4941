#!/bin/sh
# A new thread for each job of about half a millisecond.
exec "$@" "$BENCH_PROGRAMS/thread_per_job"
