#!/bin/bash
# Headless Chromium prints one page. The children of its zygote trap unless /proc says that they have one thread.
# schedule: busy
# suite: slow
# EXPECT no crash
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

export HOME=$scratch DBUS_SESSION_BUS_ADDRESS=disabled: DBUS_SYSTEM_BUS_ADDRESS=disabled:
options=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$scratch/profile")
((EUID)) || options+=(--no-sandbox)
watched 60 chromium "${options[@]}" --dump-dom data:text/html,hello >page || exit
grep hello page
