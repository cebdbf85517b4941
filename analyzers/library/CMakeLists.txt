# The public library is this folder and what that needs of the rooms before it. The tool links the same code.
file(GLOB public_sources CONFIGURE_DEPENDS *.c)
set(symbol_map ${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
add_library(selfwatch-reader SHARED ${public_sources})
target_link_libraries(selfwatch-reader PRIVATE sw_report)
target_include_directories(selfwatch-reader INTERFACE .)
target_link_options(selfwatch-reader PRIVATE
  LINKER:--version-script=${symbol_map},--gc-sections,--as-needed,-z,relro,-z,now)
set_target_properties(selfwatch-reader PROPERTIES VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS ${symbol_map}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} PUBLIC_HEADER selfwatch-reader.h)
sw_strict(selfwatch-reader)
install(TARGETS selfwatch-reader)

# One pkg-config file for an installed tree, which finds the rest from its own place, and one for the build.
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_prefix ${pc_folder} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${to_prefix}")
set(pc_libdir "\${pcfiledir}/..")
set(pc_includedir "\${prefix}/${to_headers}")
configure_file(selfwatch-reader.pc.in selfwatch-reader.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/selfwatch-reader.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(pc_prefix "\${pcfiledir}")
set(pc_libdir "\${prefix}")
set(pc_includedir ${CMAKE_CURRENT_SOURCE_DIR})
configure_file(selfwatch-reader.pc.in ${PROJECT_BINARY_DIR}/selfwatch-reader-uninstalled.pc @ONLY)
