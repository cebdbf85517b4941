/* Runs its arguments under a filter that kills for mincore, as systemd's @system-service does. */
#include "tests/harmless/sandbox.h"

int main(int count, char **arguments)
{
    check(count > 1, "usage: forbids_mincore PROGRAM [ARGS...]");
    INSTALL_FILTER(0, FORBID(mincore), PERMIT_REST);
    execv(arguments[1], arguments + 1);
    check(0, "exec failed");
}
