tools: [findOrder, charge]
agent: true
skills: "*"
