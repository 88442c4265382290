description: Finds out from the commits what changed, when and why
