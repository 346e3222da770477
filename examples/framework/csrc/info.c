#include <stdio.h>

#include "framework/core.h"

int main(void) {
  const double values[] = {1, 2, 3};
  return printf("%g\n", framework_dot(values, values, 3)) < 0;
}
