long runtime_scale(long value, long factor) { return value * factor; }
