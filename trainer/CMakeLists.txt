# stoker-train, the engine as a library for py_paddle, and the Python packages. Those are laid out in the build
# folder as they are installed, in lib/stoker/python beside bin, where the program finds them.
option(STOKER_TRAINER "Build the trainer, if the headers of Python, OpenBLAS, CLBlast and ZeroMQ are there" ON)
if(NOT STOKER_TRAINER)
    return()
endif()

# pkg-config finds the distribution's Python, where a search of the PATH could find pyenv's.
pkg_check_modules(PYTHON QUIET IMPORTED_TARGET python3-embed>=3.10)
pkg_check_modules(OPENBLAS QUIET openblas)
pkg_check_modules(ZEROMQ QUIET libzmq>=4.3)
find_path(CLBLAST_INCLUDE_DIR clblast_c.h)
if(NOT PYTHON_FOUND OR NOT OPENBLAS_FOUND OR NOT CLBLAST_INCLUDE_DIR OR NOT ZEROMQ_FOUND)
    message(WARNING "The trainer is not built: it needs python3-dev, libopenblas-dev, libclblast-dev and libzmq3-dev")
    return()
endif()
pkg_check_modules(TRAINER_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 jansson)
pkg_get_variable(python_prefix python3-embed exec_prefix)
set(python_program ${python_prefix}/bin/python${PYTHON_VERSION})
set(python_folder lib/stoker/python)
set(packages ${CMAKE_BINARY_DIR}/${python_folder})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS device/*.c model/*.c layers/*.c engine/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS device/cpu/*.c)
file(GLOB program_sources CONFIGURE_DEPENDS cluster/*.c data/*.c program/*.c)
set(base_sources base/error base/files base/json base/library base/text wire/buffer wire/descriptor)
list(TRANSFORM base_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.c")

# The GPU's kernels are compiled by its driver, from these texts in this order.
file(GLOB kernel_texts CONFIGURE_DEPENDS device/opencl/kernels/*.cl)
set(kernel_headers opencl/kernels/arguments opencl/kernels/dialect opencl/kernels/teams formulas/operations
                   formulas/activations formulas/dropout formulas/losses)
list(TRANSFORM kernel_headers REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/device/\\0.h")
embed_files(kernel_files ${kernel_headers} ${kernel_texts})

add_library(engine OBJECT ${engine_sources} ${base_sources} ${CMAKE_BINARY_DIR}/kernel_files.c)
set_target_properties(engine PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(engine PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(engine SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIRS} ${CLBLAST_INCLUDE_DIR})
target_compile_definitions(engine PUBLIC STOKER_VERSION="${STOKER_VERSION}"
                           GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72)
target_link_libraries(engine PUBLIC PkgConfig::TRAINER_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
# Vectors are passed only to functions that are inlined, so their calling convention does not matter.
set(kernel_options -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast -Wno-psabi)
if(NOT STOKER_SANITIZE)
    list(APPEND kernel_options -O3)
endif()
set_source_files_properties(${kernel_sources} model/random.c PROPERTIES COMPILE_OPTIONS "${kernel_options}")

add_executable(stoker-train ${program_sources})
target_compile_definitions(stoker-train PRIVATE PYTHON_PROGRAM="${python_program}"
                                                PYTHON_BUNDLED_PROGRAM="../lib/stoker/runtime/bin/python3"
                                                PYTHON_PACKAGES="../${python_folder}")
target_include_directories(stoker-train SYSTEM PRIVATE ${ZEROMQ_INCLUDEDIR})
target_link_libraries(stoker-train engine PkgConfig::PYTHON)

add_library(stoker-engine MODULE binding/binding.c)
set_target_properties(stoker-engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${packages}/py_paddle)
target_link_libraries(stoker-engine engine)

# It needs GPUs, so pytest runs it and ctest does not.
if(STOKER_UNIT_TESTS)
    add_executable(kernel_twins ${PROJECT_SOURCE_DIR}/tests/trainer/kernel_twins.c)
    set_target_properties(kernel_twins PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(kernel_twins engine cmocka)
endif()

# Compiled now, since the trainer starts faster for it and may not be able to write there.
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS python/*.py python/*.typed)
add_custom_command(OUTPUT packages.stamp DEPENDS ${package_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/python ${packages}
                   COMMAND ${python_program} -m compileall -q -f --invalidation-mode checked-hash ${packages}
                   COMMAND ${CMAKE_COMMAND} -E touch packages.stamp)
add_custom_target(trainer-packages ALL DEPENDS packages.stamp)
add_dependencies(stoker-train trainer-packages stoker-engine)

add_custom_target(wheel VERBATIM
                  COMMAND ${python_program} ${CMAKE_CURRENT_SOURCE_DIR}/make_wheel.py ${packages} ${STOKER_VERSION}
                          ${CMAKE_BINARY_DIR}/wheel)
add_dependencies(wheel trainer-packages stoker-engine)

install(TARGETS stoker-train)
install(DIRECTORY ${packages}/ DESTINATION ${CMAKE_INSTALL_BINDIR}/../${python_folder})
