#include "analyzers/draw/scripts.h"

#define PART(file) ".incbin \"analyzers/draw/" file "\"\n"
#define JOIN(name, parts)                                                                   \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" parts \
            ".byte 0\n.popsection")

JOIN(sw_flame_js, PART("flame_text.js") PART("flame_rows.js") PART("flame_view.js") PART("flame_paint.js")
                      PART("flame_slivers.js") PART("flame_input.js") PART("flame_graph.js"));
JOIN(sw_flame_css, PART("graph.css") PART("flame.css"));
JOIN(sw_flame_file_js, PART("flame_file.js"));
JOIN(sw_flame_file_css, PART("graph.css") PART("flame.css") PART("flame_file.css"));
JOIN(sw_heat_map_js, PART("heat_map_grid.js") PART("heat_map_paint.js") PART("heat_map.js"));
JOIN(sw_heat_map_css, PART("heat_map.css"));
