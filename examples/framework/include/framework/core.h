#pragma once

#ifdef __cplusplus
extern "C" {
#endif

double framework_dot(const double *a, const double *b, int count);
const char *framework_config(void);

#ifdef __cplusplus
}
#endif
