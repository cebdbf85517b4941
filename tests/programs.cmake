# How the programs of the tests are built, here and in platform/.

# Sets `result` to the words of the comment "NAME: WORDS" among the first lines of a file.
function(sw_directive file name result)
  set(pattern "^(#|//|/\\*| \\*) ${name}: *")
  file(STRINGS ${file} lines LIMIT_INPUT 2048 LIMIT_COUNT 1 REGEX "${pattern}")
  string(REGEX REPLACE "${pattern}| *\\*/ *$" "" text "${lines}")
  separate_arguments(words UNIX_COMMAND "${text}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

# Builds each source file of a folder into build/tests/FOLDER/NAME, or libNAME.so, as the target PREFIX_NAME.
# The target all_FOLDER builds them all.
function(sw_test_programs folder prefix)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${folder}/*.c
    ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${folder}/*.cpp)
  set(output ${PROJECT_BINARY_DIR}/tests/${folder})
  add_custom_target(all_${folder})
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    set(target ${prefix}_${name})
    sw_directive(${source} build kind)
    sw_directive(${source} flags flags)
    sw_directive(${source} link libraries)
    if(kind STREQUAL "shared")
      add_library(${target} SHARED ${source})
    else()
      add_executable(${target} ${source})
    endif()
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
      RUNTIME_OUTPUT_DIRECTORY ${output} LIBRARY_OUTPUT_DIRECTORY ${output} BUILD_RPATH $ORIGIN)
    target_compile_options(${target} PRIVATE -O2 -g -pthread -UNDEBUG -fno-function-sections -fno-data-sections
      $<$<BOOL:${SELFWATCH_WERROR}>:-Werror> ${flags})
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include)
    target_link_libraries(${target} PRIVATE -pthread ${libraries})
    add_dependencies(all_${folder} ${target})
  endforeach()
endfunction()
