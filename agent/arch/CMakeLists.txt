# Each supported processor has a folder here, named as `uname -m` names it.
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${CMAKE_SYSTEM_PROCESSOR} OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "selfwatch runs on 64-bit x86_64 only, and this compiler builds for ${CMAKE_SYSTEM_PROCESSOR} "
    "with ${CMAKE_SIZEOF_VOID_P}-byte pointers. A port begins with a folder in agent/arch/.")
endif()
sw_layer(sw_arch ROOMS ${CMAKE_SYSTEM_PROCESSOR})
sw_agent_code(sw_arch)
