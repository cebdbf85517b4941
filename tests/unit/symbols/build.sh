#!/bin/sh
# Builds subject.c into the current folder in each way that symbols reach users.
# NAME.places holds the addresses in NAME; a stripped copy shares those of the build that it came from.
set -eu
source=$(dirname "$0")/subject.c

build() {
    name=$1
    shift
    "$@" -O2 -g -o "$name" "$source"
    "./$name" >"$name.places"
}

split_off() {
    objcopy --only-keep-debug --compress-debug-sections "$1" "$3"
    strip -o "$2" "$1"
}

build gcc gcc -gdwarf-5
build dwarf4 gcc -gdwarf-4 -no-pie -fcf-protection -Wl,-z,ibtplt
# The quick suite has no clang.
if [ -n "${SW_TEST_QUICK:-}" ]; then build other gcc -gdwarf-3 -fno-plt; else build other clang; fi
build lto gcc -flto
build cxx g++ -x c++
build no_id gcc -Wl,--build-id=none

for name in gcc dwarf4; do
    objdump -d "$name" | sed -n 's/^\([0-9a-f]*\) <printf@plt>:$/stub \1 0/p' >>"$name.places"
done

id=$(readelf -n gcc | sed -n 's/.*Build ID: //p')
folder=store/.build-id/$(echo "$id" | cut -c1-2)
mkdir -p "$folder" .debug
split_off gcc stripped "$folder/${id#??}.debug"

split_off other namesake .debug/namesake
objcopy --add-gnu-debuglink=.debug/namesake namesake
split_off no_id linked .debug/linked.dbg
objcopy --add-gnu-debuglink=.debug/linked.dbg linked
split_off no_id mislinked mislinked.dbg
objcopy --add-gnu-debuglink=mislinked.dbg mislinked
echo changed >>mislinked.dbg

objcopy --only-keep-debug gcc mini.symbols
strip --strip-debug mini.symbols
xz -0 mini.symbols
objcopy --add-section .gnu_debugdata=mini.symbols.xz stripped mini

for name in shared orphan; do
    cp gcc "$name"
    cp gcc "$name.twin"
    dwz -m "$name.common" "$name" "$name.twin"
done
rm orphan.common
mkfifo orphan.common pipe
