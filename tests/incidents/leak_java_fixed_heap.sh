#!/bin/bash
# A JVM with a fixed heap, all of it resident from the start, makes 20 MiB of objects a second and keeps a quarter.
# schedule: sleeps
# suite: slow
# EXPECT leak is trigger.counter jvm_live_bytes
# EXPECT leak is severity problem
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >Churn.java <<'JAVA'
import java.util.LinkedList;

public class Churn {
    static final LinkedList<byte[]> kept = new LinkedList<>();

    public static void main(String[] args) throws Exception {
        for (int tick = 0; tick < 500; tick++) {
            for (int i = 0; i < 1000; i++) {
                kept.add(new byte[1024]);
                if (i % 4 != 0)
                    kept.removeLast();
            }
            Thread.sleep(50);
        }
    }
}
JAVA
javac Churn.java || exit
watched 60 java -XX:+UseG1GC -Xms512m -Xmx512m -Xmn32m -XX:+AlwaysPreTouch -XX:+PerfDisableSharedMem Churn
