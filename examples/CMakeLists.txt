add_executable(shop shop/main.c shop/catalog.c shop/sessions.c shop/orders.c)
target_compile_options(shop PRIVATE -O2 -g -pthread $<$<BOOL:${SELFWATCH_WERROR}>:-Werror>)
target_link_options(shop PRIVATE -pthread)
target_compile_options(shop PRIVATE -fno-optimize-sibling-calls) # keeps every caller on the stack

add_executable(count_io reader/count_io.c)
target_compile_options(count_io PRIVATE $<$<BOOL:${SELFWATCH_WERROR}>:-Werror>)
target_link_libraries(count_io PRIVATE selfwatch-reader)

add_executable(overload overload/server.c)
target_include_directories(overload PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_options(overload PRIVATE -O2 -g -pthread $<$<BOOL:${SELFWATCH_WERROR}>:-Werror>)
target_link_options(overload PRIVATE -pthread)
