#include "model/names.h"

#define KNOWN_ATOM(text) ATOM_CONSTANT(text),

const struct atom known_atoms[KNOWN_COUNT] = {KNOWN_NAMES(KNOWN_ATOM)};
