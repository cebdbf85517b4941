#!/bin/bash
# rustc optimizing generic code in several threads.
# programs: rustc
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
for i in {1..20}; do
    echo "#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)] pub struct S$i(String, [u8; $i]);" \
        "pub fn f$i(v: Vec<S$i>) -> String { format!(\"{:?}\", v.into_iter().collect::<std::collections::BTreeSet<_>>()) }"
done >large.rs
watched bash -c 'again rustc -O --crate-type lib large.rs'
test -s liblarge.rlib
