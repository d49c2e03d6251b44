"""What a table or an object means for each use: graphs, interactions, sessions, features, labels and text."""
