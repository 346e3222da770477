#include "framework/core.h"

extern "C" double multiply_add(double a, double b, double sum);

double framework_dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int at = 0; at < count; ++at) sum = multiply_add(a[at], b[at], sum);
  return sum;
}
