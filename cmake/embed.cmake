# embed_file(TARGET SYMBOL FILE) builds FILE into TARGET as the NUL-terminated
# `const char SYMBOL[]`.
function(embed_file target symbol file)
  set(path ${PROJECT_SOURCE_DIR}/${file})
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
__asm__(".section .rodata\n"
        ".global @symbol@\n"
        "@symbol@:\n"
        ".incbin \"@path@\"\n"
        ".byte 0\n"
        ".previous\n");
]] @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path} COMPILE_OPTIONS -fno-lto)
  target_sources(${target} PRIVATE ${source})
endfunction()
