cmake_minimum_required(VERSION 3.22)
project(stoker VERSION 0.1.0 LANGUAGES C)

option(STOKER_SANITIZE "Build everything with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STOKER_SHARED_LIBRARIES "Link every library dynamically, at the cost of slower commands" OFF)
option(STOKER_INSTALL_ALIASES "Install the cloudml link too" ON)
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
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
include(cmake/libraries.cmake)
include(cmake/runner.cmake)
include(cmake/embed.cmake)

# All but main(), so that unit tests can link any part.
set(platform_folders base cli cloud job loop net package queue server spec storage store wire)
list(TRANSFORM platform_folders REPLACE ".+" "src/\\0/*.c" OUTPUT_VARIABLE platform_patterns)
file(GLOB_RECURSE platform_sources CONFIGURE_DEPENDS ${platform_patterns})
file(GLOB python_sources CONFIGURE_DEPENDS src/python/*.py)
embed_files(python_files ${python_sources})
embed_files(handshake_files ${PROJECT_SOURCE_DIR}/src/cloud/handshake.sh)
embed_files(ascend_files ${PROJECT_SOURCE_DIR}/src/spec/ascend/model.sh)
embed_files(login_files ${PROJECT_SOURCE_DIR}/src/cli/login.sh)

add_library(platform STATIC ${platform_sources} ${CMAKE_BINARY_DIR}/python_files.c
            ${CMAKE_BINARY_DIR}/handshake_files.c ${CMAKE_BINARY_DIR}/login_files.c
            ${CMAKE_BINARY_DIR}/ascend_files.c)
target_include_directories(platform PUBLIC src)
target_compile_definitions(platform PUBLIC STOKER_VERSION="${STOKER_VERSION}")
target_link_libraries(platform PUBLIC libraries)

add_executable(stoker src/main.c)
target_link_libraries(stoker platform)
add_custom_command(TARGET stoker POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink stoker ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cloudml)

install(TARGETS stoker)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stoker-runner TYPE BIN)
foreach(processor aarch64 x86_64)
    install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stoker-runner-${processor} TYPE BIN OPTIONAL)
endforeach()
if(STOKER_INSTALL_ALIASES)
    install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cloudml TYPE BIN)
endif()
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

if(STOKER_UNIT_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
