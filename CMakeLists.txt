cmake_minimum_required(VERSION 3.22)
project(stoker VERSION 0.1.0 LANGUAGES C)

option(STOKER_SANITIZE "Build everything with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STOKER_FUZZ "With STOKER_SANITIZE and clang: build for libFuzzer, as scripts/fuzz does" OFF)
option(STOKER_SHARED_LIBRARIES "Link every library dynamically, at the cost of slower commands" OFF)
option(STOKER_CONSOLE "Build the web console into the server, which needs Node.js and npm" ON)
option(STOKER_INSTALL_ALIASES "Install the cloudml, opus and paddle links too" ON)
option(STOKER_UNIT_TESTS "Build the unit tests, which need cmocka" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(STOKER_VERSION ${PROJECT_VERSION})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/warnings.cmake)
if(STOKER_SANITIZE)
    add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(STOKER_FUZZ)
    # Clang's pointer check forbids NULL + 0, which is the end of every empty Bytes.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()
include(cmake/libraries.cmake)
include(cmake/runner.cmake)
include(cmake/embed.cmake)
include(cmake/console.cmake)

# All but main(), so that unit tests can link any part.
set(platform_folders base cli cloud image job loop metrics net package queue server spec storage store why wire)
list(TRANSFORM platform_folders REPLACE ".+" "src/\\0/*.c" OUTPUT_VARIABLE platform_patterns)
file(GLOB_RECURSE platform_sources CONFIGURE_DEPENDS ${platform_patterns})
file(GLOB python_sources CONFIGURE_DEPENDS src/python/*.py)
embed_files(python_files ${python_sources})
embed_files(handshake_files ${PROJECT_SOURCE_DIR}/src/cloud/handshake.sh)
embed_files(ascend_files ${PROJECT_SOURCE_DIR}/src/spec/ascend/model.sh)
embed_files(ray_files ${PROJECT_SOURCE_DIR}/src/spec/frameworks/ray_node.py)
embed_files(notebook_files ${PROJECT_SOURCE_DIR}/src/spec/notebook/start_jupyter.py
            ${PROJECT_SOURCE_DIR}/src/spec/notebook/reminder.js)
embed_files(login_files ${PROJECT_SOURCE_DIR}/src/cli/login.sh)
embed_files(completion_files ${PROJECT_SOURCE_DIR}/src/cli/completion/bash ${PROJECT_SOURCE_DIR}/src/cli/completion/zsh)
embed_files(rule_files ${PROJECT_SOURCE_DIR}/src/why/rules.yaml)

# Most of what an idle server has resident is its own code, and these parts have no inner loops.
file(GLOB_RECURSE cool_sources src/cli/*.c src/cloud/*.c src/image/*.c src/server/*.c src/spec/*.c src/store/*.c)
if(NOT STOKER_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    set_source_files_properties(${cool_sources} PROPERTIES COMPILE_OPTIONS -Os)
endif()

add_library(platform STATIC ${platform_sources} ${CMAKE_BINARY_DIR}/python_files.c
            ${CMAKE_BINARY_DIR}/handshake_files.c ${CMAKE_BINARY_DIR}/login_files.c
            ${CMAKE_BINARY_DIR}/ascend_files.c ${CMAKE_BINARY_DIR}/ray_files.c ${CMAKE_BINARY_DIR}/rule_files.c)
target_sources(platform PRIVATE ${CMAKE_BINARY_DIR}/notebook_files.c ${CMAKE_BINARY_DIR}/completion_files.c)
target_sources(platform PRIVATE ${CMAKE_BINARY_DIR}/console_files.c)
target_include_directories(platform PUBLIC src)
target_compile_definitions(platform PUBLIC STOKER_VERSION="${STOKER_VERSION}")
target_link_libraries(platform PUBLIC libraries)

add_executable(stoker src/main.c)
target_link_libraries(stoker platform)
set(aliases cloudml opus paddle)
foreach(alias ${aliases})
    add_custom_command(TARGET stoker POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink stoker ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${alias})
endforeach()

add_executable(stoker-helper src/helper/main.c)
target_include_directories(stoker-helper PRIVATE src)
add_dependencies(stoker stoker-helper)

file(GLOB scheduler_sources CONFIGURE_DEPENDS bench/scheduler/*.c)
add_executable(scheduler ${scheduler_sources})
target_link_libraries(scheduler platform)
set_target_properties(scheduler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)

add_subdirectory(trainer)

include(cmake/install.cmake)

if(STOKER_UNIT_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
if(STOKER_FUZZ OR (STOKER_UNIT_TESTS AND STOKER_SANITIZE))
    add_subdirectory(tests/fuzz)
endif()
