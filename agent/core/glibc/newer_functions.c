/* Functions that glibc 2.28 lacks, each with a fallback. The linker sends the agent's calls of NAME to
 * __wrap_NAME, for the names in hooks/CMakeLists.txt. Context: that of the function. */
#include <errno.h>
#include <malloc.h>

#include "agent/core/base/real.h"

const char *sw_strerrordesc(int number) __asm__("__wrap_strerrordesc_np");
struct mallinfo2 sw_mallinfo2(void) __asm__("__wrap_mallinfo2");

SW_REAL_SLOT(strerrordesc_np);
SW_REAL_SLOT(_sys_errlist);
SW_REAL_SLOT(mallinfo2);
SW_REAL_SLOT(mallinfo);

const char *sw_strerrordesc(int number)
{
    __typeof__(sw_strerrordesc) *real = sw_real_function(&sw_real_strerrordesc_np);
    if (real)
        return real(number);
    const char *const *texts = sw_real_function(&sw_real__sys_errlist);
    return texts && number >= 0 && number <= EHWPOISON ? texts[number] : NULL;
}

/* The fallback fills in only what the agent reads. */
struct mallinfo2 sw_mallinfo2(void)
{
    __typeof__(sw_mallinfo2) *real = sw_real_function(&sw_real_mallinfo2);
    if (real)
        return real();
    struct mallinfo heap = ((struct mallinfo(*)(void))sw_real_function(&sw_real_mallinfo))();
    return (struct mallinfo2){.arena = (unsigned)heap.arena, .hblks = (unsigned)heap.hblks};
}
