"""Other engines' filters as our SQL, with the meaning that they have there."""
