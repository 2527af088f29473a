"""How workflows share what there is too little of: whose turn it is, and how much each may hold."""
