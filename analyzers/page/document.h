/* index.html, drawn from plain data. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"
#include "analyzers/profile/filter.h"

/* An incident's section, to free. */
char *sw_page_diagnosis(const struct sw_diagnosis *diagnosis, unsigned number, const char *folder,
                        bool with_sources);

/* Where to look, for the list at the top; to free. Empty if nothing is blamed. */
char *sw_page_place(const struct sw_blame *blame);

/* An incident on its process's timeline. */
struct sw_page_mark {
    const struct sw_incident *incident;
    unsigned number; /* in the run */
    enum sw_incident_status status;
    const char *summary;
};

struct sw_page_process {
    const char *id;
    const struct sw_recording *recording;
    struct sw_symbols *symbols;
    struct sw_filter filter;
    SW_ARRAY(struct sw_page_mark) marks;
    bool is_brief; /* fewer points and stacks, to save room */
    bool is_quick; /* no DWARF and fewer samples, to save time while the program runs */
};

/* A process's counters and profiles, to free. */
char *sw_page_process(const struct sw_page_process *process);

/* An incident in the list at the top. */
struct sw_page_finding {
    unsigned number;
    unsigned cause;     /* the number of the incident that caused it, or 0 */
    const char *notice; /* why it is one, or NULL for a problem */
    uint32_t pid;
    const char *kind, *status, *summary, *program, *folder;
    const char *place;   /* from sw_page_place */
    const char *section; /* from sw_page_diagnosis, or NULL */
};

/* Something that was dropped, switched off or not understood. */
struct sw_page_remark {
    const char *label;
    char *text;
};

struct sw_page {
    struct sw_page_program {
        const char *name; /* NULL if nothing was recorded */
        const char *started;
        char *end; /* "exited with status 0" */
        bool ended_well;
        uint32_t pid;
        double watched_ns;
    } program; /* the main process */
    double cpu_ns, peak_resident_bytes;
    size_t recordings, brief_processes;
    bool is_running, is_filtered;
    const char *incomplete;                    /* why the run could have missed an incident, or NULL */
    SW_ARRAY(struct sw_page_finding) findings; /* by number */
    SW_ARRAY(struct sw_page_remark) remarks;
    SW_ARRAY(const char *) processes; /* from sw_page_process, most important first */
};

/* Leaves out what does not fit in `room` bytes, least important first, and says so. The verdict is written
 * whatever the room. */
void sw_page_write(FILE *out, const struct sw_page *page, size_t room);
