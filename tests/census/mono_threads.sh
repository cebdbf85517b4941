#!/bin/bash
# Mono running parallel queries.
# programs: mcs mono
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >Rows.cs <<'END'
using System;
using System.Linq;
class Rows {
    static void Main() {
        int groups = 0;
        for (var end = DateTime.UtcNow.AddSeconds(int.Parse(Environment.GetEnvironmentVariable("BUSY"))); DateTime.UtcNow < end;)
            groups = Enumerable.Range(0, 200000).AsParallel().GroupBy(i => (i % 977).ToString()).Count();
        Console.WriteLine(groups);
    }
}
END
mcs Rows.cs
watched mono Rows.exe
