import java.lang.management.ManagementFactory;

/** Collects a large heap, and prints the collectors' own total in nanoseconds. */
public class Collects {
    static Object[] kept;

    public static void main(String[] arguments) {
        for (int i = 0; i < 1000000; i++)
            kept = new Object[] {kept};
        for (int i = 0; i < 8; i++)
            System.gc();
        long ms = 0;
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans())
            ms += collector.getCollectionTime();
        System.out.println(ms * 1000000);
    }
}
