sw_layer(sw_injector USES sw_report sw_read sw_settings PkgConfig::INIH PkgConfig::LIBELF PkgConfig::NCURSES -pthread)
# serve loads libmicrohttpd with dlopen, so only its header is used here.
target_include_directories(sw_injector PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
get_target_property(sources sw_injector SOURCES)
list(FILTER sources EXCLUDE REGEX "/(main|injector/attach/.*)\\.c$")
set_target_properties(sw_injector PROPERTIES SOURCES "${sources}")

# attach runs the agent's own unwinder, and gives it another process's memory and modules.
file(GLOB attach CONFIGURE_DEPENDS attach/*.c attach/arch/${CMAKE_SYSTEM_PROCESSOR}/*.c)
add_library(sw_attach OBJECT ${attach})
target_link_libraries(sw_attach PUBLIC sw_injector sw_detect sw_inspect)
sw_strict(sw_attach)

add_executable(selfwatch main.c)
target_link_libraries(selfwatch PRIVATE sw_attach)
set_target_properties(selfwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sw_strict(selfwatch)

# The tool finds the agent by a relative path, so an installed tree can be moved.
file(RELATIVE_PATH agent_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(launch/agent_path.c PROPERTIES COMPILE_DEFINITIONS SW_AGENT_FOLDER="${agent_folder}")
install(TARGETS selfwatch selfwatch_agent)
