# The language and the warnings, shared by the platform and by the runner's own build.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
option(STOKER_WERROR "Treat warnings as errors" ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(STOKER_WERROR)
    add_compile_options(-Werror)
endif()
