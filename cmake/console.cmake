# Builds web/, and writes console_files.c in the build folder, defining the array of that name of base/embedded.h.
# This file is also the script that writes it.
function(write_console_source source folder)
    set(assembly "")
    set(entries "")
    set(names "")
    if(folder)
        file(GLOB_RECURSE names RELATIVE ${folder} ${folder}/index.html* ${folder}/assets/*)
    endif()
    foreach(name ${names})
        string(MAKE_C_IDENTIFIER "console_${name}" symbol)
        file(SIZE ${folder}/${name} size)
        # The hash is for caches of compilers, which do not see what the assembler reads.
        file(SHA256 ${folder}/${name} hash)
        string(APPEND assembly "extern const unsigned char ${symbol}[];\n"
               "__asm__(\".pushsection .rodata.console, \\\"a\\\"\\n${symbol}: .incbin \\\"${folder}/${name}\\\"\\n"
               ".popsection /* ${hash} */\");\n")
        string(APPEND entries "    {\"${name}\", ${symbol}, ${size}},\n")
    endforeach()
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT
         "#include \"base/embedded.h\"\n\n${assembly}\nconst EmbeddedData console_files[] = {\n${entries}    {0},\n};\n")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
    write_console_source(${SOURCE} ${FOLDER})
elseif(STOKER_CONSOLE)
    set(STOKER_CONSOLE_OUTPUT ${CMAKE_BINARY_DIR}/console CACHE PATH "Where the console is built; builds may share it")
    add_custom_target(console
        COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-console ${STOKER_CONSOLE_OUTPUT}
        COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_BINARY_DIR}/console_files.c -DFOLDER=${STOKER_CONSOLE_OUTPUT}
                -P ${CMAKE_CURRENT_LIST_FILE}
        BYPRODUCTS ${CMAKE_BINARY_DIR}/console_files.c
        VERBATIM)
else()
    write_console_source(${CMAKE_BINARY_DIR}/console_files.c "")
endif()
