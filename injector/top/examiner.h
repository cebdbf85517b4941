/* A helper that works out the detail of one process whenever it is asked. Context: tool. */
#pragma once
#include "injector/top/helper.h"
#include "injector/top/model.h"

/* All zeros to begin. */
struct sw_examiner {
    struct sw_helper helper;
    char ring_name[NAME_MAX + 1]; /* of its process */
    struct sw_top_detail *shared; /* the helper's while `busy` */
    bool busy;
};

/* Does nothing if the last request about this process is unanswered, or if there is no more to learn. */
void sw_examiner_ask(struct sw_examiner *examiner, struct sw_top_process *process);
/* Waits for the answer, which has come once the helper's channel is readable. */
void sw_examiner_receive(struct sw_examiner *examiner, struct sw_top_process *process);
void sw_examiner_end(struct sw_examiner *examiner);
