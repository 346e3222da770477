def step(weight, gradient, rate=0.1):
    return weight - rate * gradient
