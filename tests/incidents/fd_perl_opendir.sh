#!/bin/bash
# Perl leaks 60 directory handles a second for 14 s, towards a limit of 1024. opendir opens inside glibc.
# app.log is a decoy: it is opened five times as often, and always closed.
# schedule: sleeps
# EXPECT fd under Perl_pp_open_dir
# EXPECT fd mentions spool
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

mkdir spool
ulimit -n 1024
# shellcheck disable=SC2016
watched 40 /usr/bin/perl -e '
    my @seen;
    sleep 2;
    for (1..840) {
        opendir(my $d, "spool") or die "opendir: $!";
        push @seen, $d;
        for (1..5) { open(my $f, ">>", "app.log") or die; close $f }
        select undef, undef, undef, 1/60;
    }'
