# One cmocka program for each test_*.c. Each is given the runner's path, for those that start it.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(runner ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stoker-runner)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} platform PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} ${runner})
endforeach()
