description: Keeps the signed-in user's tasks
# "mock" needs no key. For a real model, write provider/model and put its key in assistant/.env.
model: mock
# The app's users may confirm their own calls. Without this, only an admin could.
approvers: [requester]
# Anyone can create an account, so bound what each one, and all together, can spend.
limits: { userTokensPerDay: 500000, tokensPerDay: 20000000 }
