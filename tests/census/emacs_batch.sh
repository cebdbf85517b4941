#!/bin/bash
# Emacs filling, editing and sorting buffers.
# programs: emacs
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >edit.el <<'END'
(let ((end (+ (float-time) (string-to-number (getenv "BUSY")))) digest)
  (while (< (float-time) end)
    (with-temp-buffer
      (dotimes (i 20000) (insert (format "line %d\n" (% (* i 7919) 10007))))
      (goto-char (point-min))
      (while (re-search-forward "[0-4]+" nil t) (replace-match "<\\&>"))
      (sort-lines nil (point-min) (point-max))
      (setq digest (md5 (current-buffer)))))
  (princ digest))
END
watched emacs -Q --batch -l edit.el 2>messages
