# The tool links this one too, for attach and top.
sw_layer(sw_inspect ROOMS inspect USES sw_core ${CMAKE_DL_LIBS})
sw_agent_code(sw_inspect)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/inspect/[^/]*$")
# Objects, not an archive: nothing refers to the constructor.
add_library(sw_watch OBJECT ${sources})
target_link_libraries(sw_watch PUBLIC sw_inspect sw_core sw_detect)
sw_strict(sw_watch)
sw_agent_code(sw_watch)
