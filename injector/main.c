#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analyzers/base/json.h"
#include "injector/commands.h"
#include "injector/launch/process.h"
#include "injector/say.h"

int main(int argc, char **argv)
{
    sw_fill_closed_streams();
    sw_json_check_allocations();
    int status = sw_dispatch(argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout))
        return sw_refuse("cannot write to standard output: %s", strerror(errno));
    return status;
}
