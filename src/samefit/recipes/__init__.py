"""How a result tells R to repeat it. Nothing here runs R: see rbridge."""
