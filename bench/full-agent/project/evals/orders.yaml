connect: []
cases:
  - name: looks an order up
    input: Task lookup a1
    expect:
      contains: a1 confirmed
