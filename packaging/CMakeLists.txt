# The generator is linked with the tool's commands, so that it reads the very tables that they do.
file(GLOB sources CONFIGURE_DEPENDS generate/*.c)
add_executable(sw_generate ${sources})
target_link_libraries(sw_generate PRIVATE sw_attach)
sw_strict(sw_generate)

# Fills in templates/NAME.in, and installs the result at `path`.
function(sw_generated name path)
  set(template ${CMAKE_CURRENT_SOURCE_DIR}/templates/${name}.in)
  add_custom_command(OUTPUT ${name} COMMAND sw_generate ${template} ${name} DEPENDS sw_generate ${template} VERBATIM)
  target_sources(sw_generated PRIVATE ${name})
  get_filename_component(folder ${path} DIRECTORY)
  get_filename_component(file ${path} NAME)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder} RENAME ${file})
endfunction()

add_custom_target(sw_generated ALL)
sw_generated(selfwatch.1 ${CMAKE_INSTALL_MANDIR}/man1/selfwatch.1)
sw_generated(selfwatch.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/selfwatch)
sw_generated(selfwatch.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_selfwatch)
sw_generated(selfwatch.ini ${CMAKE_INSTALL_DATADIR}/selfwatch/selfwatch.ini)

install(DIRECTORY prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/selfwatch)
# What the pages link to keeps its place beside them, so that the links work in the installed copy too.
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs)
install(DIRECTORY ../docs ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ../agent/abi DESTINATION ${CMAKE_INSTALL_DOCDIR}/agent COMPONENT docs FILES_MATCHING PATTERN *.h)

include(deb/settings.cmake)
