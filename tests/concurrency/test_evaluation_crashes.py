from feynman_contracts.evaluation.suites.crashes import *
