tools: "*"
skills: "*"
