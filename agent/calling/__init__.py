"""Everything between a call that the model wrote and the observation that it gets."""
