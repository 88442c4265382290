profiles:
  smart: { model: mock }
