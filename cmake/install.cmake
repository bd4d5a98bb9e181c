# What `make install` and the packages hold. Every path and link is relative, so the tree can move.
# tools/uninstall.sh names the same files.

set(MANUAL ${PROJECT_BINARY_DIR}/tenon.1)
add_custom_command(OUTPUT ${MANUAL}.gz
  COMMAND tenon manual > ${MANUAL}
  COMMAND gzip --best --no-name --force ${MANUAL}
  DEPENDS tenon)
add_custom_target(manual ALL DEPENDS ${MANUAL}.gz)

function(install_link folder name target)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()

install(TARGETS tenon DESTINATION bin)
install_link(bin kubectl-tenon tenon)
install_link(bin kubectl_complete-tenon tenon)

install(FILES ${MANUAL}.gz DESTINATION share/man/man1)
install_link(share/man/man1 kubectl-tenon.1.gz tenon.1.gz)

install(FILES data/completion/tenon.bash DESTINATION share/bash-completion/completions RENAME tenon)
install(FILES data/completion/tenon.fish DESTINATION share/fish/vendor_completions.d)
# Under /usr, Debian's zsh looks only in a folder of its own.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()
]])
install(FILES data/completion/tenon.zsh DESTINATION "share/zsh/\${zsh_folder}" RENAME _tenon)

# These keep the source's layout, so that the pages' links and commands hold. They are not under
# share/doc, which small systems leave out.
install(DIRECTORY deploy docs examples DESTINATION share/tenon)
install(FILES README.md LICENSE DESTINATION share/tenon)
install(FILES data/README.md DESTINATION share/tenon/data)
install_link(share/doc/tenon docs ../../tenon/docs)
install(FILES LICENSE DESTINATION share/doc/tenon RENAME copyright)
# toml++ is compiled in, and its licence asks that its notice go along.
install(FILES /usr/share/doc/libtomlplusplus-dev/copyright
  DESTINATION share/doc/tenon RENAME copyright.tomlplusplus OPTIONAL)
