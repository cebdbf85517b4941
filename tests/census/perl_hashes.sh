#!/bin/bash
# Perl building and sorting hashes.
# programs: perl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched perl - <<'END'
my $last;
while (time <= $^T + $ENV{BUSY}) {
    my %rows = map { ("k$_" => [$_, "v$_"]) } 1 .. 100000;
    $last = (sort keys %rows)[-1];
}
print "$last\n";
END
