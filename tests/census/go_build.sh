#!/bin/bash
# Go building a program and its part of the standard library.
# programs: go
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >main.go <<'END'
package main

import ("encoding/json"; "os")

func main() { json.NewEncoder(os.Stdout).Encode([]int{1, 2, 3}) }
END
GOPROXY=off GOTOOLCHAIN=local watched bash -c 'again go build -a main.go'
./main
