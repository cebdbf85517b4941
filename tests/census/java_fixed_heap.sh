#!/bin/bash
# A JVM with a fixed heap, making garbage beside a bounded map.
# programs: java
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >Churn.java <<'END'
public class Churn {
    public static void main(String[] arguments) {
        var recent = new java.util.HashMap<Integer, String>();
        long end = System.nanoTime() + 10_000_000_000L;
        do {
            for (int i = 0; i < 200_000; i++)
                recent.put(i % 50_000, ("value " + i).repeat(8));
        } while (System.nanoTime() < end);
        System.out.println(recent.hashCode());
    }
}
END
watched java -Xms1g -Xmx1g Churn.java
