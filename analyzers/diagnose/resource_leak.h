/* The diagnosis of descriptors or threads whose number keeps growing. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

struct sw_resource_wording {
    const char *title;
    const char *things;      /* "descriptors" */
    const char *thing;       /* "descriptor" */
    const char *made;        /* "opened" */
    const char *remain;      /* "still open" */
    const char *label_key;   /* in report.json */
    const char *label_lead;  /* before a label, in a sentence */
    const char *why_unknown; /* how things come to have no stack */
};

void sw_diagnose_resource_leak(struct sw_diagnosis *diagnosis, const struct sw_resource_wording *wording);
