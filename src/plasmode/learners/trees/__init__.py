"""The one tree builder, under the random forest and the causal forest."""
