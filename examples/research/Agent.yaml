description: Looks into a question and writes a briefing with its sources
# "mock" needs no key. For a real model, write provider/model and put its key in .env.
model: mock
tools: [current_time, ask_user]
