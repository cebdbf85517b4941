/* Function names short enough for a sentence. Context: tool. */
#pragma once

/* `name` with each long list of template arguments as "<...>". Free it. */
char *sw_short_name(const char *name);
