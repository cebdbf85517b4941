/* Signals by the names that kill(1) takes.
 * Context: hook. */
#pragma once
#include "agent/settings/phrase.h"

/* The number that TERM, SIGTERM, term, 15 or RTMIN+1 spells, or -1. The two that glibc keeps have none. */
int sw_signal_parse(const char *text, size_t length);
/* Adds the name of a signal that has one, such as TERM or RTMIN+1. */
void sw_signal_format(int number, struct sw_phrase *out);
