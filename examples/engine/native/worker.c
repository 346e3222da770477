#include <stdio.h>

#include "engine.h"

int main(void) { return printf("%ld\n", next_token(2)) < 0; }
