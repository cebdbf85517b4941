#include "analyzers/report/draw/scripts.h"

#define PART(file) ".incbin \"analyzers/report/draw/" file "\"\n"
#define JOIN(name, parts)                                                                   \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" parts \
            ".byte 0\n.popsection")

JOIN(sw_flame_js, PART("flame.js"));
JOIN(sw_flame_css, PART("flame.css"));
JOIN(sw_heat_map_js, "");
JOIN(sw_heat_map_css, "");
