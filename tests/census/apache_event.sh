#!/bin/bash
# Apache's threaded workers serving a file.
# programs: apache2 wrk curl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 200 >page
modules=/usr/lib/apache2/modules
cat >apache.conf <<END
ServerRoot $PWD
ServerName localhost
LoadModule mpm_event_module $modules/mod_mpm_event.so
LoadModule authz_core_module $modules/mod_authz_core.so
Listen 127.0.0.1:$PORT
User nobody
Group nogroup
DocumentRoot $PWD
MaxKeepAliveRequests 0
ErrorLog log
PidFile pid
END
start_server apache2 -f "$PWD/apache.conf" -DFOREGROUND
await_http
load_http /page 16
stop_server TERM
