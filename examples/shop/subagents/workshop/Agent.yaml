description: Works out what is wrong with a bicycle, and books a repair
