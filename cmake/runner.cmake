# The runner is a project of its own, since it needs another compiler: musl's, for a small static program.
# Sanitizers need glibc, so with them it is built like the rest.
if(STOKER_SANITIZE)
    add_subdirectory(src/runner)
else()
    include(ExternalProject)
    find_program(MUSL_COMPILER musl-gcc REQUIRED)
    ExternalProject_Add(runner
        SOURCE_DIR ${PROJECT_SOURCE_DIR}/src/runner
        BINARY_DIR ${CMAKE_BINARY_DIR}/runner
        CMAKE_ARGS -DCMAKE_C_COMPILER=${MUSL_COMPILER} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
                   -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} -DSTOKER_STATIC=ON
                   -DSTOKER_VERSION=${STOKER_VERSION} -DSTOKER_WERROR=${STOKER_WERROR}
        BUILD_ALWAYS ON
        INSTALL_COMMAND "")
endif()
