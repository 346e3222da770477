#include "engine.h"

long next_token(long token) { return (token * 31 + 7) % 1000; }
