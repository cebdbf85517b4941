# The agent must stay free of the sanitizers' runtime, so the layers that it shares with the tool are compiled a
# second time. Their instrumented objects come first in a link, and the plain archives are then never opened.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
if(SELFWATCH_FUZZ)
  list(APPEND sanitizers -fsanitize=fuzzer-no-link)
endif()

add_library(sw_sanitized INTERFACE)
target_compile_options(sw_sanitized INTERFACE ${sanitizers})
target_link_options(sw_sanitized INTERFACE ${sanitizers})

foreach(layer sw_arch sw_abi sw_settings sw_detect)
  if(TARGET ${layer})
    add_library(${layer}_sanitized OBJECT $<TARGET_PROPERTY:${layer},SOURCES>)
    target_compile_options(${layer}_sanitized PRIVATE ${sanitizers})
    target_link_libraries(sw_sanitized INTERFACE $<TARGET_OBJECTS:${layer}_sanitized>)
    add_dependencies(sw_sanitized ${layer}_sanitized)
  endif()
endforeach()

# The tool uses only part of sw_inspect, so its second copy is an archive too, which takes the plain one's place.
add_library(sw_inspect_sanitized STATIC $<TARGET_PROPERTY:sw_inspect,SOURCES>)
target_compile_options(sw_inspect_sanitized PRIVATE ${sanitizers})
target_link_libraries(sw_inspect_sanitized PUBLIC sw_core ${CMAKE_DL_LIBS})

# What these folders build is the tool's alone.
foreach(folder analyzers injector)
  get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    target_compile_options(${target} PRIVATE ${sanitizers})
    target_link_options(${target} INTERFACE ${sanitizers})
    get_property(libraries TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(TRANSFORM libraries REPLACE "^sw_inspect$" sw_inspect_sanitized)
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  endforeach()
endforeach()

target_link_libraries(selfwatch PRIVATE sw_sanitized)
target_compile_options(selfwatch-reader PRIVATE ${sanitizers})
target_link_options(selfwatch-reader INTERFACE ${sanitizers})
target_link_libraries(sw_unit INTERFACE sw_sanitized)
