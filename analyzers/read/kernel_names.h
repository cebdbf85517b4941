/* Names kernel frames from /proc/kallsyms, on the boot that recorded them and no other. Modules and BPF
 * programs come and go, so only the kernel's own code is named. Context: tool. */
#pragma once
#include <stdint.h>

struct sw_kernel_names;

/* Never NULL. It knows no names if the kernel hides its addresses from this user. */
struct sw_kernel_names *sw_kernel_names_read(const char *symbols_path, const char *boot_id_path);
void sw_kernel_names_free(struct sw_kernel_names *names);

/* The function that held this address during that boot, or NULL. */
const char *sw_kernel_function(const struct sw_kernel_names *names, const char *boot_id, uint64_t address);
