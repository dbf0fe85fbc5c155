"""The libsvm call, and speaker models made with it."""
