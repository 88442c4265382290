description: Looks after payments
