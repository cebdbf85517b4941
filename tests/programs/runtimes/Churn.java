/** Threads that allocate, collect, and fault on null in compiled code, which the JVM handles by a signal. */
public class Churn {
    static int lengthOrOne(int[] array) {
        try {
            return array.length;
        } catch (NullPointerException expected) {
            return 1;
        }
    }

    public static void main(String[] arguments) throws Exception {
        var total = new java.util.concurrent.atomic.AtomicLong();
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                for (int round = 1; round <= 1_000_000; round++)
                    total.addAndGet(lengthOrOne(round % 50_000 == 0 ? null : new int[65]));
                System.gc();
            });
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
        System.out.println(total + " " + new ProcessBuilder("sh", "-c", "exit 7").start().waitFor());
    }
}
