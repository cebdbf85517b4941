#!/bin/bash
# Git committing, packing, cloning and searching.
# programs: git
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
text 40000 >input
cat >round.sh <<'END'
rm -rf origin clone
git init -q -b main origin
cd origin
for i in 1 2 3 4 5; do
    sed "s/user$i/name/" ../input | split -l 1000
    git add .
    git -c user.name=census -c user.email=census@localhost commit -qm "Step $i"
done
git gc -q --aggressive
git clone -q --no-local . ../clone
git -C ../clone log -p | grep -c name
END
watched bash -c 'again bash -e round.sh' | uniq
