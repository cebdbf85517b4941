#!/bin/bash
# Ruby threads grouping strings.
# programs: ruby
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched ruby - <<'END'
stop, sizes = Time.now + ENV["BUSY"].to_i
sizes = 4.times.map { Thread.new { (1..100_000).map(&:to_s).group_by(&:sum).size } }.map(&:value) while Time.now < stop
p sizes
END
