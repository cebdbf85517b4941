#!/bin/bash
# PHP's own web server rendering a page.
# programs: php curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >index.php <<'END'
<?php foreach (range(1, 500) as $i) echo "<li>", htmlspecialchars(md5($i)), "</li>\n";
END
start_server php -q -S "127.0.0.1:$PORT" 2>log
await_http
again curl -fsS "$URL/?[1-200]" | sort -u | cksum
stop_server TERM
