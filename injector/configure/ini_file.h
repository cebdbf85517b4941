/* Reads settings from an ini file. Each function adds its faults to `error`, as sw_fail_more does.
 * Context: tool. */
#pragma once
#include "injector/configure/configuration.h"

bool sw_ini_read_file(struct sw_configuration *configuration, const char *path, struct sw_error *error);
/* ./selfwatch.ini, if it is there and nobody else could have written it. */
bool sw_ini_read_default(struct sw_configuration *configuration, struct sw_error *error);
/* Overwrites `text`, which has a NUL after its `length` bytes. Messages name configuration->ini_path. */
bool sw_ini_read_text(struct sw_configuration *configuration, char *text, size_t length,
                      struct sw_error *error);
