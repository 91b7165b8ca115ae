"""The demonstration, and the base of the benchmark. Only this package imports diffusers.

sample.jpg is a crop of "Chelsea" by Stefan van der Walt (CC0), from scikit-image.
"""
