/* The drawings' scripts and style sheets, for any document that shows them. Context: tool.
 * None of them holds "]]>", "<!--" or a closing tag, so each can go into a script or style element as it is.
 */
#pragma once

/* showFlameGraph(container, profile); see flame_graph.js. */
extern const char sw_flame_js[], sw_flame_css[];

/* showHeatMap(container, samples, onSelect); see heat_map.js. The document must have the two above too. */
extern const char sw_heat_map_js[], sw_heat_map_css[];

/* For a standalone flame graph: the script that follows sw_flame_js, and the whole style sheet. */
extern const char sw_flame_file_js[], sw_flame_file_css[];
