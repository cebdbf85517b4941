/* Reuses the memory of its arguments and environment for a process title, and clears environ.
 * An agent that kept getenv pointers or reads its settings late finds garbage or nothing. */
#include "tests/harmless/harmless.h"

int main(int argc, char **argv)
{
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 'x', strlen(*entry));
    for (int i = 0; i < argc; i++)
        memset(argv[i], 'x', strlen(argv[i]));
    clearenv();
    churn(400);

    pid_t pid = fork();
    if (pid == 0) {
        churn(100);
        exit(environ && *environ);
    }
    check(exit_code(pid) == 0, "the child failed or found an environment");
    check(!environ || !*environ, "variables appeared in the cleared environment");
    puts("ok");
}
