include(GNUInstallDirs)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)
pkg_check_modules(INJECTOR_ELF REQUIRED IMPORTED_TARGET GLOBAL libelf)

sw_layer(sw_injector sw_report sw_read sw_settings PkgConfig::INIH PkgConfig::INJECTOR_ELF -pthread)
get_target_property(sources sw_injector SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
set_target_properties(sw_injector PROPERTIES SOURCES "${sources}")

add_executable(selfwatch main.c)
target_link_libraries(selfwatch PRIVATE sw_injector)
set_target_properties(selfwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sw_strict(selfwatch)

# The tool finds the agent by a relative path, so an installed tree can be moved.
file(RELATIVE_PATH agent_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(launch/agent_path.c PROPERTIES COMPILE_DEFINITIONS SW_AGENT_FOLDER="${agent_folder}")
install(TARGETS selfwatch)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libselfwatch.so DESTINATION ${CMAKE_INSTALL_LIBDIR})
