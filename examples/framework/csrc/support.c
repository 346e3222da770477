double multiply_add(double a, double b, double sum) { return a * b + sum; }
