"""Rules about other pods: which nodes they close, which they favour, and what a gang can try."""
