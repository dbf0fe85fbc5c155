"""Vector kernels, dictionaries, and one module per sequence kernel."""
