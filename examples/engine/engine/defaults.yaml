max_tokens: 4
