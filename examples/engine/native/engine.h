long next_token(long token);
