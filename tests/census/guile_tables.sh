#!/bin/bash
# Guile filling hash tables, under the Boehm collector.
# programs: guile
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >tables.scm <<'END'
(define end (+ (current-time) (string->number (getenv "BUSY"))))
(let again ()
  (let ((table (make-hash-table)))
    (for-each (lambda (i) (hash-set! table (number->string i) (iota 5))) (iota 100000))
    (if (<= (current-time) end) (again) (display (hash-count (const #t) table)))))
END
watched guile --no-auto-compile tables.scm
