#!/bin/bash
# javac compiling 2,500 classes that use streams and lambdas.
# programs: javac
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
for i in {1..2500}; do
    echo "class C$i { java.util.Map<Integer, java.util.List<String>> f(java.util.List<String> l) { return l.stream()" \
        ".filter(s -> s.length() > $i).map(s -> s + $i).collect(java.util.stream.Collectors.groupingBy(s -> s.length())); } }"
done >All.java
watched bash -c 'again javac -d classes All.java'
cat classes/* | cksum
