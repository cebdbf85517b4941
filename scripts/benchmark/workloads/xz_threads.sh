#!/bin/sh
# xz on four threads: computation, with few and large blocks.
exec "$@" xz -1 -T4 --block-size=512KiB -c /usr/bin/perl >/dev/null
