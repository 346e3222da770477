#include <stdio.h>

#include "core.h"

int main(void) { return printf("%d\n", answer()) < 0; }
