// link: program_unversioned_condition
/* Uses the first version of glibc's condition variables, as very old and some portable binaries do. */
#include "tests/programs/old_condition.h"

__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");

int wait_without_versions(void);

int main(void)
{
    return wait_twice() || wait_without_versions();
}
