/* Whether the process gets a recording and a ring. A brief one gets neither. Context: watcher. */
#pragma once
#include <stdbool.h>

/* Decides that the process is recorded, unless that has been forbidden. Returns whether it is. */
bool sw_files_want(void);

/* The same, and then creates both files and writes the records that wait. */
void sw_files_open(void);

/* Context: hook. True if the process has no files, and then it makes none until sw_files_allow. */
bool sw_files_forbid(void);
void sw_files_allow(void);
