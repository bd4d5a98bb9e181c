# The flags for each value of TENON_SANITIZE.

if(TENON_SANITIZE STREQUAL thread)
  set(sanitizers thread)
else()
  set(sanitizers address,undefined)
endif()
add_compile_options(-O1 -g1 -fno-omit-frame-pointer
  -fsanitize=${sanitizers} -fno-sanitize-recover=all)
add_link_options(-fsanitize=${sanitizers})

if(TENON_SANITIZE STREQUAL fuzzer)
  # Clang 14 calls a variable unused if only its cleanup attribute uses it.
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-unused-variable)
endif()
