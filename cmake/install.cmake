# What `cmake --install` puts in place. cudaimg itself prints its man page and completions.
include(GNUInstallDirs)
install(TARGETS cudaimg)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs specs examples TYPE DOC PATTERN *.lock EXCLUDE PATTERN *.oci EXCLUDE)

function(install_printed arguments destination)
  get_filename_component(directory ${destination} DIRECTORY)
  get_filename_component(name ${destination} NAME)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:cudaimg>\" ${arguments}
    OUTPUT_FILE \"${PROJECT_BINARY_DIR}/${name}.printed\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/${name}.printed DESTINATION ${directory} RENAME ${name})
endfunction()

install_printed("man" ${CMAKE_INSTALL_MANDIR}/man1/cudaimg.1)
install_printed("completions bash" ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/cudaimg)
install_printed("completions fish" ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/cudaimg.fish)
install_printed("completions zsh" ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_cudaimg)
