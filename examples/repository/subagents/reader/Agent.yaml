description: Reads the code and documents as they are now, and reports what they say about one question
mcpServers:
  - name: files
    command: [node, node_modules/@modelcontextprotocol/server-filesystem/dist/index.js, "${env.REPOSITORY:.}"]
    cwd: ../..
    # The server can also write, move and list. None of that is offered to the model.
    allow: [read_text_file]
