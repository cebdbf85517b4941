#!/bin/bash
# jq grouping a stream of documents.
# programs: jq
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
jq -nc '[range(20000) | {id: ., group: (. % 97), name: "item \(.)"}]' >input
again cat input | watched jq -c 'group_by(.group) | map(length) | add' | uniq
