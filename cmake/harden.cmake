# Hardening for the release build. Sanitizer builds go without: their own checks replace these.

include(CheckCCompilerFlag)
include(CheckPIESupported)

check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# CMake compiles a static library's objects for a shared one, which is slower than need be.
set(CMAKE_C_COMPILE_OPTIONS_PIC -fPIE)
set(CMAKE_CXX_COMPILE_OPTIONS_PIC -fPIE)

add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Some compilers define a level of their own, and none can fortify without optimising.
add_compile_options(-fstack-protector-strong
  "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

# These depend on the processor.
foreach(flag -fstack-clash-protection -fcf-protection=full -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER HAS${flag} supported)
  check_c_compiler_flag("-Werror ${flag}" ${supported})
  if(${supported})
    add_compile_options(${flag})
  endif()
endforeach()
