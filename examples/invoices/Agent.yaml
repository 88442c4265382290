description: Checks invoices against their orders, and pays them
# "mock" needs no key. For a real model, write provider/model and put its key in .env.
model: mock
