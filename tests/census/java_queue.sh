#!/bin/bash
# JVM threads that pass work through a bounded queue, under the parallel collector.
# programs: java
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >Queue.java <<'END'
import java.util.concurrent.*;
import java.util.stream.*;
public class Queue {
    public static void main(String[] arguments) throws Exception {
        var pool = new ThreadPoolExecutor(8, 8, 1, TimeUnit.SECONDS, new ArrayBlockingQueue<>(64),
                                          new ThreadPoolExecutor.CallerRunsPolicy());
        var sums = new ConcurrentSkipListSet<Integer>();
        for (long end = System.nanoTime() + Long.parseLong(System.getenv("BUSY")) * 1_000_000_000; System.nanoTime() < end;)
            pool.execute(() -> sums.add(IntStream.range(0, 500).mapToObj(Integer::toString).sorted().toList().hashCode()));
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        System.out.println(sums);
    }
}
END
watched java -XX:+UseParallelGC Queue.java
