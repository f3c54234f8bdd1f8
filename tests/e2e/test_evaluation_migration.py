from feynman_contracts.evaluation.suites.migration import *
