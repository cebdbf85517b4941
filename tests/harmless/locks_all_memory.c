/* Locks its memory under the usual limit of 8 MiB, as programs that hold keys do.
 * The kernel compares the limit with the whole address space, an agent's reservations included. */
#include "tests/harmless/locking.h"

static void with_room_to_spare(void)
{
    check(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall failed");
    void *volatile block = malloc(3 * MIB);
    check(block != NULL, "no room is left under the limit");
    churn(100);
    free(block);
}

static void beyond_the_limit(void)
{
    char *reserved = map(USUAL_LOCK_LIMIT, PROT_NONE, MAP_NORESERVE);
    check(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM, "mlockall passed the limit");
    check(!is_locked(&reserved), "a failed mlockall locked memory");
}

int main(void)
{
    int limited = take_usual_lock_limit();
    churn(30);
    if (limited) {
        in_child(lock_everything, "the memory was not locked");
        in_child(beyond_the_limit, "the limit did not hold");
        with_room_to_spare();
    }
    puts("ok");
}
