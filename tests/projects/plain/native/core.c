#include "core.h"

#ifndef OFFSET
#define OFFSET 0
#endif

int answer(void) { return ANSWER + OFFSET; }
