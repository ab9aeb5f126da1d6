# A program for each of Stoker's, since those have names in common. With STOKER_FUZZ they are libFuzzer's;
# without, they replay the seeds.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(fuzz-harness OBJECT harness.c)
add_library(fuzz-hooks OBJECT libfuzzer.c)
target_include_directories(fuzz-harness PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(fuzz-hooks PUBLIC ${PROJECT_SOURCE_DIR}/src)
if(STOKER_FUZZ)
    target_compile_definitions(fuzz-harness PRIVATE HAS_LIBFUZZER)
    target_compile_options(fuzz-harness PRIVATE -fno-sanitize=fuzzer-no-link)
    target_compile_options(fuzz-hooks PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

# It gets the objects of the program BESIDE, less its main(), and its own __wrap_NAME for each name in WRAP.
function(add_fuzz_program name)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" BESIDE "SOURCES;LIBRARIES;WRAP")
    add_executable(fuzz-${name} ${_SOURCES})
    if(_BESIDE)
        target_sources(fuzz-${name} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${_BESIDE}>,EXCLUDE,/main[.]c[.]o$>")
    endif()
    target_link_libraries(fuzz-${name} fuzz-harness ${_LIBRARIES})
    list(TRANSFORM _WRAP PREPEND LINKER:--wrap=)
    target_link_options(fuzz-${name} PRIVATE ${_WRAP})
    add_dependencies(fuzz-programs fuzz-${name})
    if(STOKER_FUZZ)
        target_link_libraries(fuzz-${name} fuzz-hooks -fsanitize=fuzzer)
    else()
        add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
        set_tests_properties(fuzz-${name} PROPERTIES ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-warnings")
    endif()
endfunction()

add_custom_target(fuzz-programs)
add_fuzz_program(platform SOURCES stand_ins.c specs.c files.c reports.c streams.c services.c LIBRARIES platform
                 WRAP client_exchange client_get_stream errand_join exchange_begin file_read g_thread_pool_new
                      g_thread_pool_push g_usleep libcurl_load)
add_fuzz_program(runner SOURCES runner.c BESIDE stoker-runner WRAP door_new door_listen_on_network)
if(TARGET stoker-train)
    add_fuzz_program(trainer SOURCES trainer.c BESIDE stoker-train LIBRARIES engine ${PYTHON_LDFLAGS} platform
                     WRAP layout_new secret_is_proven transport_receive transport_send)
endif()
