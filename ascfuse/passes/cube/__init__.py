"""Matmul and convolution, from the legal op to the loop nest."""
