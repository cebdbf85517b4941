#!/bin/bash
# OpenSSL signing and verifying.
# programs: openssl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched openssl speed -seconds 4 rsa2048 2>log | grep -c '^rsa'
