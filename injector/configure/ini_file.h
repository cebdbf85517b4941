/* Reads settings from an ini file. Each function says what is wrong and then returns false.
 * Context: tool. */
#pragma once
#include "injector/configure/configuration.h"

bool sw_ini_read_file(struct sw_configuration *configuration, const char *path);
/* ./selfwatch.ini, if it is there and nobody else could have written it. */
bool sw_ini_read_default(struct sw_configuration *configuration);
/* Overwrites `text`, which has a NUL after its `length` bytes. Messages name configuration->ini_path. */
bool sw_ini_read_text(struct sw_configuration *configuration, char *text, size_t length);
