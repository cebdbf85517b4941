#!/bin/bash
# A JVM with a fixed heap makes 8 MiB of garbage a second, so the heap becomes resident bit by bit.
# schedule: sleeps
# suite: slow
# EXPECT no leak
# shellcheck source=tests/incidents/lib.bash
source "$(dirname "$0")/lib.bash"

cat >Churn.java <<'JAVA'
import java.util.LinkedList;

public class Churn {
    static final LinkedList<byte[]> kept = new LinkedList<>();

    public static void main(String[] args) throws Exception {
        for (int tick = 0; tick < 500; tick++) {
            for (int i = 0; i < 400; i++) {
                kept.add(new byte[1024]);
                if (kept.size() > 1)
                    kept.removeLast();
            }
            Thread.sleep(50);
        }
    }
}
JAVA
javac Churn.java || exit
watched 60 java -XX:+UseG1GC -Xms512m -Xmx512m -Xmn400m Churn
