/* Computes under gprof's profiler, which writes gmon.out. */
// flags: -pg
// link: -pg
#include "tests/harmless/harmless.h"

int main(void)
{
    burn(200);
    puts("ok");
}
