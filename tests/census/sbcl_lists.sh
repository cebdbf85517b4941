#!/bin/bash
# SBCL sorting lists, under a collector that uses signals.
# programs: sbcl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched sbcl --script /dev/stdin <<'END'
(print (loop with end = (+ (get-universal-time) (parse-integer (sb-ext:posix-getenv "BUSY")))
             for rows = (sort (loop for i below 100000 collect (format nil "~x" (* i 7919))) #'string<)
             while (<= (get-universal-time) end)
             finally (return (first (last rows)))))
END
