#!/bin/bash
# Lua building and dropping trees.
# programs: lua5.4
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched lua5.4 - <<'END'
local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local stop, nodes = os.time() + os.getenv("BUSY")
while os.time() <= stop do nodes = size(tree(17)) end
print(nodes)
END
