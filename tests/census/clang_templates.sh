#!/bin/bash
# Clang compiling the standard library's templates.
# programs: clang++
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
{
    echo '#include <bits/stdc++.h>'
    for i in {1..10}; do
        echo "struct S$i { std::string s; }; bool f$i(std::map<int, std::vector<S$i>> m, std::regex r) {" \
            "std::stable_sort(m[0].begin(), m[0].end(), [](auto &a, auto &b) { return a.s < b.s; });" \
            "return std::regex_match(m[1][0].s, r); }"
    done
} >large.cpp
watched bash -c 'again clang++ -O2 -c large.cpp'
cksum large.o
