# What `cmake --install` installs, and so what the packages hold. The trainer adds its own.
# The programs find each other from their own paths, so the prefix is never built into them.

# The program writes its manual pages and completion scripts, under each of its names.
set(share ${CMAKE_BINARY_DIR}/share)
set(generate COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
             COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/man/man1 ${share}/bash-completion/completions
                     ${share}/zsh/site-functions)
foreach(name stoker ${aliases})
    set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    list(APPEND generate COMMAND ${program} manual-pages ${share}/man/man1
                         COMMAND ${program} completion bash --here > ${share}/bash-completion/completions/${name}
                         COMMAND ${program} completion zsh --here > ${share}/zsh/site-functions/_${name})
endforeach()
add_custom_command(OUTPUT share.stamp ${generate} COMMAND ${CMAKE_COMMAND} -E touch share.stamp
                   DEPENDS stoker $<TARGET_NAME_IF_EXISTS:stoker-train> VERBATIM)
add_custom_target(manual ALL DEPENDS share.stamp)

install(TARGETS stoker stoker-helper)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stoker-runner TYPE BIN)
foreach(processor aarch64 x86_64)
    install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stoker-runner-${processor} TYPE BIN OPTIONAL)
endforeach()

# The other tools' names are a component, which the tarball leaves out.
list(JOIN aliases "|" any_alias)
set(alias_files "/_?(${any_alias})(\\.1)?$")
install(DIRECTORY ${share}/ TYPE DATA OPTIONAL REGEX ${alias_files} EXCLUDE)
if(STOKER_INSTALL_ALIASES)
    list(TRANSFORM aliases PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ OUTPUT_VARIABLE alias_links)
    install(FILES ${alias_links} TYPE BIN COMPONENT aliases)
    install(DIRECTORY ${share}/ TYPE DATA COMPONENT aliases OPTIONAL FILES_MATCHING REGEX ${alias_files})
endif()

install(DIRECTORY packaging/man/ TYPE MAN)
install(DIRECTORY packaging/systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY packaging/sysusers/ DESTINATION lib/sysusers.d)
# systemd looks there below /usr, /usr/local and ~/.local alike.
install(DIRECTORY packaging/systemd-user/ DESTINATION ${CMAKE_INSTALL_DATADIR}/systemd/user)
file(GLOB readmes CONFIGURE_DEPENDS README*.md)
install(FILES ${readmes} CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
