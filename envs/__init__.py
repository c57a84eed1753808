"""Formation processes, a folder for each, and the kernel and Gymnasium env that they share."""
