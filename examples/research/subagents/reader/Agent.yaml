description: Reads one web page and reports what it says about one question
tools: [fetch_page]
