from feynman_contracts.evaluation.suites.snapshot import *
