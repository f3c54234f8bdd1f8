from feynman_contracts.evaluation.suites.recovery import *
