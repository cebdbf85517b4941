/* Spins in x86-64 code that it has generated and named in its perf map, as a JIT does. Prints its pid. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const unsigned char count_down[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

int main(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    memcpy(code, count_down, sizeof count_down);
    fprintf(map, "%lx %zx JS:*hotLoop\n", (unsigned long)code, sizeof count_down);
    fclose(map);
    while (clock() < CLOCKS_PER_SEC / 3)
        ((void (*)(long))code)(1000000);
    printf("%d\n", getpid());
    return 0;
}
