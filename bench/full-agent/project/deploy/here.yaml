type: folder
path: .releases
