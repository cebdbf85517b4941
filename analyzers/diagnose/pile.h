/* The diagnosis of the kinds that are a count which keeps growing. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

struct sw_pile_wording {
    const char *title;
    const char *things;      /* "descriptors" */
    const char *made;        /* "opened" */
    const char *remain;      /* "are still open" */
    const char *label_key;   /* in report.json */
    const char *label_lead;  /* before a label, in a sentence */
    const char *why_unknown; /* how things come to have no stack */
};

void sw_diagnose_pile(struct sw_diagnosis *diagnosis, const struct sw_pile_wording *wording);
