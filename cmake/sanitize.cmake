# The flags for each value of TENON_SANITIZE.

if(TENON_SANITIZE STREQUAL thread)
  set(sanitizers thread)
  set(optimisation -O0) # every access in the source is then made, and watched
else()
  set(sanitizers address,undefined)
  set(optimisation -O1)
endif()
add_compile_options(${optimisation} -g1 -fno-omit-frame-pointer
  -fsanitize=${sanitizers} -fno-sanitize-recover=all)
add_link_options(-fsanitize=${sanitizers})

if(TENON_SANITIZE STREQUAL fuzzer)
  # Clang 14 calls a variable unused if only its cleanup attribute uses it.
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-unused-variable)
endif()
