description: Answers questions about an uploaded table, with charts and spreadsheets
# "mock" needs no key. For a real model, write provider/model and put its key in .env.
model: mock
tools: [run_command, run_skill_script, read_file, ask_user]
# On macOS and Windows, build the image of the Dockerfile and use this line:
# sandbox: { type: container, image: analyst-tools }
