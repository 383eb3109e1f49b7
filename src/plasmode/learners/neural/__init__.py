"""What the `network` and `autoencoder` learners are built from."""
