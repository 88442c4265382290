description: Answers questions about a git repository, and writes a daily digest of its commits
# "mock" needs no key. For a real model, write provider/model and put its key in .env.
model: mock
