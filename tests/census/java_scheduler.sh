#!/bin/bash
# A JVM that runs a small scheduled task while its main thread waits.
# programs: java
# cores: 0
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >Ticks.java <<'END'
import java.util.concurrent.*;
public class Ticks {
    public static void main(String[] arguments) throws Exception {
        var left = new CountDownLatch(120);
        var timer = Executors.newScheduledThreadPool(4);
        timer.scheduleAtFixedRate(() -> { "tick".repeat(200_000).hashCode(); left.countDown(); }, 0, 100, TimeUnit.MILLISECONDS);
        left.await();
        timer.shutdown();
        System.out.println("done");
    }
}
END
watched java Ticks.java
