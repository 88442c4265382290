description: Answers questions about orders and refunds them
# "mock" needs no key. For a real model, write provider/model and put its key in .env.
model: mock

tools: [hand_over]
toolOptions:
  hand_over: { to: [support], timeout: 30m }
