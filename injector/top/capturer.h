/* Runs `selfwatch capture` in a helper, and keeps the first line that it prints. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "injector/top/helper.h"

/* All zeros to begin. */
struct sw_capturer {
    struct sw_helper helper;
    pid_t target;
    const char *event;
    int64_t began_ms;
    char said[512]; /* the report's first line, or why there is none */
    size_t length;
    bool failed;
};

bool sw_capturer_start(struct sw_capturer *capturer, pid_t target, const char *event);
/* For when the helper's channel is readable. Returns true once the capture is over. */
bool sw_capturer_listen(struct sw_capturer *capturer);
/* The helper still delivers what has been captured. */
void sw_capturer_cut_short(const struct sw_capturer *capturer);
