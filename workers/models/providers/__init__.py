"""What particular providers need beyond a protocol: a login, a listing of models, or an API of their own."""
