file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# Objects, not an archive: nothing refers to the constructor.
add_library(sw_watch OBJECT ${sources})
target_link_libraries(sw_watch PUBLIC sw_core sw_detect)
sw_strict(sw_watch)
sw_agent_code(sw_watch)
