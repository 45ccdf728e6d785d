"""The Markov chain choice model: a visitor who wants a missing item moves on to another."""
