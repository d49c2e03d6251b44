"""The ways in which the kernel turns the main term's scores into gradients."""

from enum import IntEnum


class Mode(IntEnum):
    LOGISTIC = 0  # each dot product by itself
    FULL_SOFTMAX = 1  # a context's dot product against every row's
    SAMPLED_SOFTMAX = 2  # a context's cosine against those of some draws; rows are kept at length 1
