file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(selfwatch_agent SHARED ${sources})
set_target_properties(selfwatch_agent PROPERTIES OUTPUT_NAME selfwatch LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(selfwatch_agent PRIVATE sw_watch sw_core)
# Lazy binding would need kilobytes of stack in a signal handler.
target_link_options(selfwatch_agent PRIVATE -Wl,-z,now,-z,defs,-z,nodelete,-z,start-stop-visibility=hidden,--gc-sections,-Bsymbolic,--as-needed,--build-id)
sw_strict(selfwatch_agent)
sw_agent_code(selfwatch_agent)
