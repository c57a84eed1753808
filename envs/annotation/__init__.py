"""What a sample gets once it is wired: node attributes, directions, weights and times."""
