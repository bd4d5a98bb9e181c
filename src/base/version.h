/* The release's version, as set in CMakeLists.txt. */
#pragma once

const char *tenon_version(void);
