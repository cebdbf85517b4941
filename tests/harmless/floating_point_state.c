/* Traps every floating-point exception, and reads the flags, around calls that do no arithmetic.
 * A sampler that computes with doubles in the program's thread raises them. */
// link: m
#include <fenv.h>

#include "tests/harmless/harmless.h"

static void *work(void *unused)
{
    churn(40);
    return unused;
}

int main(void)
{
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    churn(40);
    check(fetestexcept(FE_ALL_EXCEPT) == 0, "malloc raised a floating-point flag");
    feenableexcept(FE_ALL_EXCEPT);
    pthread_join(start(work, NULL), NULL);
    churn(40);
    pid_t child = fork();
    if (child == 0) {
        churn(40);
        exit(0);
    }
    check(exit_code(child) == 0, "the child trapped");
    check(fegetround() == FE_UPWARD && fegetexcept() == FE_ALL_EXCEPT, "the modes changed");
    puts("ok");
}
