"""`python -m benchmarks`: checks the timing model against Huawei's measurements, then ascfuse against the model."""
