import framework


def main():
    print("rank 0:", framework.dot((1, 2, 3), (1, 1, 1)))
