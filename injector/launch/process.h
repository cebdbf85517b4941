/* Small things that the launcher and its own processes do.
 * Context: tool. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* No file of ours may land on a closed standard stream. Each gets a stand-in that can be neither read nor
 * written, and that closes again on exec. */
void sw_fill_closed_streams(void);

/* Closes every descriptor but those listed, in which -1 stands for none, and fills the closed streams. */
void sw_keep_only(const int *kept, unsigned count);

/* Renames a forked process and blanks its arguments, so that a kill by name does not take it for the
 * program. `last_word` is the last of the tool's arguments. */
void sw_retitle(const char *title, char *last_word);

/* With a small stack, since the limit on address space may be tight. */
bool sw_start_thread(pthread_t *thread, void *(*body)(void *), void *context);
