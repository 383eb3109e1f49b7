"""`plasmode app`: a page that writes a study file, runs the workflow and shows the results."""
